package slurm

import (
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// claimsPause is how often a dispatcher looks whether another has begun or cancelled its jobs.
const claimsPause = 2 * time.Second

// readBoard reads the allocations before the results. An allocation's folder goes only after its
// jobs have their records, so a job that has neither is gone.
func (d *dispatcher) readBoard() error {
	if err := d.readAllocations(); err != nil {
		return err
	}
	recorded, err := d.board.Recorded()
	if err != nil {
		return err
	}
	readClaims := time.Since(d.claimsRead) > claimsPause
	if readClaims {
		d.claimsRead = time.Now()
	}
	for _, j := range slices.Clone(d.jobs) {
		_, hasRecord := slices.BinarySearch(recorded, j.name)
		switch {
		case hasRecord:
			d.readRecord(j)
		case j.claim != nil && d.allocation(j.claim.Allocation) == nil:
			d.end(j, noResult, vanished(j.name, "ended with its allocation and left no result"))
		case readClaims, d.offerIsOver(j):
			if err := d.readClaim(j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *dispatcher) allocation(name string) *allocation {
	if i := slices.IndexFunc(d.allocations, func(a *allocation) bool { return a.folder.Name == name }); i >= 0 {
		return d.allocations[i]
	}
	return nil
}

func (d *dispatcher) readAllocations() error {
	names, err := d.board.Allocations()
	if err != nil {
		return err
	}
	d.allocations = slices.DeleteFunc(d.allocations, func(a *allocation) bool { return !slices.Contains(names, a.folder.Name) })
	for _, name := range names {
		if d.allocation(name) == nil {
			d.allocations = append(d.allocations, &allocation{folder: d.board.Allocation(name), made: time.Now()})
			d.calls.pollSoon()
		}
	}
	for _, a := range d.allocations {
		begun := a.begun()
		leaving := a.leaving()
		a.refresh()
		if a.begun() != begun {
			d.lastNews = time.Now()
		}
		if a.leaving() != leaving {
			d.calls.pollSoon()
		}
	}
	return nil
}

// offerIsOver reports whether a pilot has taken or declined a job, or never will.
func (d *dispatcher) offerIsOver(j *job) bool {
	a := j.offeredTo
	return a != nil && j.claim == nil && (!slices.Contains(d.allocations, a) || !a.open() || !slices.Contains(a.mail.Offers, j.name))
}

func (d *dispatcher) readClaim(j *job) error {
	claim, err := d.board.ClaimOn(j.name)
	switch {
	case claim != nil:
		d.learn(j, *claim)
	case err == nil && d.offerIsOver(j):
		// Should the pilot yet take it, the claim keeps a second one from doing so.
		j.offeredTo = nil
	}
	return err
}

func (d *dispatcher) readRecord(j *job) {
	record, err := d.board.RecordOf(j.name)
	if err != nil {
		d.end(j, noResult, err)
	}
	if record == nil {
		return
	}
	result, err := record.Outcome()
	if result.Kind == failure.Memory && j.offeredTo != nil {
		d.teach(j.task, lesson{memory: growth * j.offeredTo.request.Memory})
	}
	d.end(j, result, err)
}
