package slurm

import (
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
)

// claimsPause is how often a dispatcher looks whether another has begun or cancelled its jobs.
const claimsPause = 2 * time.Second

// reader brings the jobs and the allocations up to date from the shared folder.
type reader struct {
	shared      shareddir.Dir
	jobs        *jobList
	allocations *allocationList
	minimums    minimums
	pacer       *pacer
	activity    *activity

	// lastRead is when the folder was last read whole, or did not have to be.
	lastRead, claimsRead time.Time
}

// read reads the allocations before the results. An allocation's folder goes only after its jobs have
// their records, so a job that has neither is gone.
func (r *reader) read() error {
	if err := r.readAllocations(); err != nil {
		return err
	}
	recorded, err := r.shared.Recorded()
	if err != nil {
		return err
	}
	claimsAreDue := time.Since(r.claimsRead) > claimsPause
	if claimsAreDue {
		r.claimsRead = time.Now()
	}
	for _, j := range slices.Clone(r.jobs.all) {
		_, hasRecord := slices.BinarySearch(recorded, j.name)
		switch {
		case hasRecord:
			r.readRecord(j)
		case j.claim != nil && r.allocations.find(j.claim.Allocation) == nil:
			r.jobs.end(j, noResult, vanished(j.name, "ended with its allocation and left no result"))
		case claimsAreDue || r.offerIsOver(j):
			if err := r.readClaim(j); err != nil {
				return err
			}
		}
	}
	r.lastRead = time.Now()
	return nil
}

func (r *reader) readAllocations() error {
	names, err := r.shared.Allocations()
	if err != nil {
		return err
	}
	grew := r.allocations.match(names)
	if grew {
		r.pacer.pollSoon()
	}
	for _, a := range r.allocations.all {
		begun := a.begun()
		leaving := a.leaving()
		a.refresh()
		if a.begun() != begun {
			r.activity.note()
		}
		if a.leaving() != leaving {
			r.pacer.pollSoon()
		}
	}
	return nil
}

// offerIsOver reports whether a pilot has taken or declined a job, or never will.
func (r *reader) offerIsOver(j *job) bool {
	a := j.offeredTo
	if a == nil || j.claim != nil {
		return false
	}
	answered := !slices.Contains(a.inbox.Offers, j.name)
	return answered || !a.open() || !r.allocations.has(a)
}

func (r *reader) readClaim(j *job) error {
	claim, err := r.shared.ClaimOn(j.name)
	switch {
	case claim != nil:
		r.jobs.setClaim(j, *claim)
	case err == nil && r.offerIsOver(j):
		// Should the pilot yet take it, the claim keeps a second one from doing so.
		j.offeredTo = nil
	}
	return err
}

func (r *reader) readRecord(j *job) {
	record, err := r.shared.RecordOf(j.name)
	if err != nil {
		r.jobs.end(j, noResult, err)
	}
	if record == nil {
		return
	}
	result, err := record.Outcome()
	if result.Kind == failure.Memory && j.offeredTo != nil {
		r.minimums.raise(j.task, moreMemoryThan(j.offeredTo.request))
	}
	r.jobs.end(j, result, err)
}
