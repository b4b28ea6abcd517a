package slurm

import (
	"fmt"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/slurm/pilot"
	"github.com/tierwise/tierwise/internal/worker"
)

// overtakingLimit is how long later jobs may pass one that the site has no room for.
const overtakingLimit = 5 * time.Minute

// opening is the room that is left in an allocation.
type opening struct {
	*allocation
	free board.Room
}

// place offers waiting jobs to pilots, sets room aside for others in pending allocations, and
// returns the rest.
func (d *dispatcher) place() (unplaced []*job) {
	waiting := d.waiting()
	if d.sizer == nil {
		return waiting
	}
	openings := d.openings()
	for _, j := range waiting {
		j.awaits = nil
		var err error
		j.need, err = d.sizer.needOf(j.spec, d.lessons[j.task])
		if err != nil {
			d.refuse(j, worker.Result{Exit: -1, Failure: err.Error(), Kind: failure.Unfit}, nil)
			continue
		}
		i := slices.IndexFunc(openings, func(o opening) bool { return o.free.Holds(j.need.Room) && o.lasts(j.need.time) })
		if i < 0 || len(unplaced) > 0 && d.starves(unplaced[0]) {
			unplaced = append(unplaced, j)
			continue
		}
		o := &openings[i]
		o.free, o.held, o.needed = o.free.Less(j.need.Room), true, time.Now()
		if o.begun() {
			d.offer(j, o.allocation)
		} else {
			j.awaits = o.allocation
		}
	}
	for _, a := range d.allocations {
		if a.held && !a.begun() && a.open() && time.Since(a.needed) > pilot.IdleLimit {
			a.dismiss()
		}
	}
	return unplaced
}

// starves reports whether allocations must be left to drain for a job's sake.
func (d *dispatcher) starves(j *job) bool {
	return time.Since(j.arrived) > overtakingLimit && !d.budgetLeft().Holds(j.need.Room)
}

// openings puts the allocations that have begun first, and the oldest of them first, so that the
// others fall idle when work runs short.
func (d *dispatcher) openings() []opening {
	var begun, pending []opening
	for _, a := range d.allocations {
		switch {
		case !a.open() || a.request.Terms != d.terms:
		case a.begun():
			begun = append(begun, opening{a, d.free(a)})
		default:
			pending = append(pending, opening{a, a.request.Room})
		}
	}
	return append(begun, pending...)
}

func (d *dispatcher) free(a *allocation) board.Room {
	free := a.request.Room
	for _, load := range a.running() {
		free = free.Less(load.Room)
	}
	for _, j := range d.jobs {
		if j.offeredTo == a && j.claim == nil && !a.runs(j.name) {
			free = free.Less(j.need.Room)
		}
	}
	return free
}

func (d *dispatcher) offer(j *job, a *allocation) {
	claim := board.Claim{Allocation: a.folder.Name, Task: j.task, Fresh: a.fresh()}
	if err := a.folder.Offer(board.Offer{Job: *j.spec, Room: j.need.Room, Claim: claim}, a.status.Key); err != nil {
		d.refuse(j, noResult, fmt.Errorf("handing job %s to Slurm job %s: %w", j.name, a.id, err))
		return
	}
	j.offeredTo, d.lastNews = a, time.Now()
}

func (d *dispatcher) budgetLeft() board.Room {
	left := d.sizer.budget()
	for _, a := range d.allocations {
		if a.request.Site == d.settings.Site {
			left = left.Less(a.request.Room)
		}
	}
	return left
}

// makeRoom gives up the site's allocations that no job has a use for.
func (d *dispatcher) makeRoom() {
	for _, a := range d.allocations {
		used := len(a.running()) > 0 || slices.ContainsFunc(d.jobs, func(j *job) bool { return j.awaits == a || j.offeredTo == a })
		if a.request.Site == d.settings.Site && a.open() && !used {
			a.dismiss()
			d.stir()
		}
	}
}
