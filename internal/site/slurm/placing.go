package slurm

import (
	"fmt"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/pilot"
	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
	"github.com/tierwise/tierwise/internal/worker"
)

// overtakingLimit is how long later jobs may pass one that the site has no room for.
const overtakingLimit = 5 * time.Minute

// placer gives waiting jobs to allocations, and decides what to ask for when those are not enough.
type placer struct {
	jobs        *jobList
	allocations *allocationList
	sizer       *sizer
	minimums    minimums
	activity    *activity
}

// opening is an allocation that may be given jobs, with what it has given out already.
type opening struct {
	*allocation
	taken shareddir.Room
}

func (o opening) suits(n need) bool {
	return n.SameSort(o.request.Room) && o.taken.Plus(n.Room).Fits(o.request.Room) && o.lasts(n.time)
}

// place offers waiting jobs to pilots, sets room aside for others in pending allocations, and
// returns the rest.
func (p *placer) place() (unplaced []*job) {
	if !p.sizer.surveyed() {
		return p.jobs.waiting()
	}
	openings := p.openings()
	for _, j := range p.jobs.waiting() {
		j.awaits = nil
		var err error
		j.need, err = p.sizer.needOf(j.spec, p.minimums[j.task])
		if err != nil {
			p.jobs.refuse(j, worker.Result{Exit: -1, Failure: err.Error(), Kind: failure.Unfit}, nil)
			continue
		}
		i := slices.IndexFunc(openings, func(o opening) bool { return o.suits(j.need) })
		mustNotOvertake := len(unplaced) > 0 && p.starves(unplaced[0])
		if i < 0 || mustNotOvertake {
			unplaced = append(unplaced, j)
			continue
		}
		p.assign(j, &openings[i])
	}
	p.dismissUnneededPending()
	return unplaced
}

func (p *placer) openings() (openings []opening) {
	for _, a := range p.allocations.usable() {
		taken := a.inUse()
		for _, j := range p.jobs.all {
			if j.offerIsOpen(a) && !a.runs(j.name) {
				taken = taken.Plus(j.need.Room)
			}
		}
		openings = append(openings, opening{allocation: a, taken: taken})
	}
	return openings
}

func (p *placer) assign(j *job, o *opening) {
	o.taken = o.taken.Plus(j.need.Room)
	o.held = true
	o.needed = time.Now()
	if o.begun() {
		p.offer(j, o.allocation)
	} else {
		j.awaits = o.allocation
	}
}

func (p *placer) offer(j *job, a *allocation) {
	offer := shareddir.Offer{
		Job:   *j.spec,
		Room:  j.need.Room,
		Claim: shareddir.Claim{Allocation: a.folder.Name, Task: j.task, Fresh: a.fresh()},
	}
	if err := a.folder.Offer(offer, a.status.Key); err != nil {
		p.jobs.refuse(j, noResult, fmt.Errorf("handing job %s to Slurm job %s: %w", j.name, a.id, err))
		return
	}
	j.offeredTo = a
	p.activity.note()
}

// dismissUnneededPending gives a pending allocation as long to be needed again as a pilot would wait.
func (p *placer) dismissUnneededPending() {
	for _, a := range p.allocations.held() {
		if !a.begun() && a.open() && time.Since(a.needed) > pilot.IdleLimit {
			a.dismiss()
		}
	}
}

// starves reports whether allocations must be left to drain for a job's sake.
func (p *placer) starves(j *job) bool {
	return time.Since(j.arrived) > overtakingLimit && !j.need.Fits(p.unallocated())
}

// unallocated is what the site may still ask for.
func (p *placer) unallocated() shareddir.Room {
	left := p.sizer.limit()
	for _, a := range p.allocations.ofSite() {
		left = left.Minus(a.request.Room)
	}
	return left
}

// nextRequest sizes one allocation, for the oldest job that the site has room for and others with it.
// It returns no jobs if nothing is to be asked for.
func (p *placer) nextRequest(unplaced []*job) (_ shareddir.Request, jobs []*job) {
	needs := make([]need, len(unplaced))
	for i, j := range unplaced {
		needs[i] = j.need
	}
	left := p.unallocated()
	for first, j := range unplaced {
		request, served := p.sizer.request(needs[first:], left)
		for _, index := range served {
			jobs = append(jobs, unplaced[first+index])
		}
		if jobs != nil {
			return request, jobs
		}
		if first == 0 && p.starves(j) {
			break
		}
	}
	return shareddir.Request{}, nil
}

// dismissUnused gives up the site's allocations that no job has a use for.
func (p *placer) dismissUnused() {
	for _, a := range p.allocations.ofSite() {
		used := len(a.running()) > 0 || p.jobs.countsOn(a)
		if a.open() && !used {
			a.dismiss()
			p.activity.wake()
		}
	}
}

// reclaimForGPUs gives up allocations without GPUs if their unused room is all that a job with GPUs lacks. The job
// could never run in them, and other jobs might keep them busy to the end.
func (p *placer) reclaimForGPUs(j *job) {
	if j.need.GPUs == 0 {
		return
	}
	// coming is what the site will be able to ask for, and unused what its other allocations could spare.
	coming := p.unallocated()
	var unused shareddir.Room
	var partlyUsed []*allocation
	for _, a := range p.allocations.ofSite() {
		spare := a.request.Minus(a.inUse())
		switch {
		case !a.open():
			coming = coming.Plus(a.request.Room)
		case a.request.GPUs == 0 && spare != shareddir.Room{} && !p.jobs.countsOn(a):
			unused = unused.Plus(spare)
			partlyUsed = append(partlyUsed, a)
		}
	}
	if !j.need.Fits(coming.Plus(unused)) {
		return
	}
	for _, a := range partlyUsed {
		if j.need.Fits(coming) {
			return
		}
		a.dismiss()
		coming = coming.Plus(a.request.Room)
	}
}
