package slurm

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
)

const (
	// submissionLimit is how long another dispatcher's sbatch may be on its way.
	submissionLimit = 3 * time.Minute
	// completionLimit is how long Slurm may be ending an allocation. A dead node can keep it at that.
	completionLimit = 3 * time.Minute
)

// finding is what Slurm's report on an allocation means.
type finding int

const (
	foundNothing finding = iota
	// foundNeverSubmitted means that Slurm never had it.
	foundNeverSubmitted
	foundEnded
	// foundCompleting is found only the first time that Slurm is seen ending it.
	foundCompleting
	foundRequeued
	// foundHopeless means that it waits for something that waiting does not bring.
	foundHopeless
	foundRunning
	foundPending
)

// interpret says what a report means. It changes nothing.
func interpret(a *allocation, report cluster.Job, now time.Time) finding {
	unlisted := report.State == cluster.Unknown && report.ID == ""
	switch {
	case unlisted && !a.begun():
		if a.unconfirmed || a.inbox.Dismissed || now.Sub(a.made) > submissionLimit {
			return foundNeverSubmitted
		}
	case unlisted && a.id != "":
		// Another dispatcher submitted it while we asked.
	case report.State.Ended():
		return foundEnded
	case report.State == cluster.Completing:
		if a.completing.IsZero() {
			return foundCompleting
		}
		if now.Sub(a.completing) > completionLimit {
			return foundEnded
		}
	case a.begun() && report.Restarts > a.status.Restarts:
		return foundRequeued
	case !a.begun() && report.Hopeless(now.Sub(a.made)):
		return foundHopeless
	case report.State == cluster.Running && report.Left > 0:
		return foundRunning
	case report.State == cluster.Pending:
		return foundPending
	}
	return foundNothing
}

// poller acts on what Slurm reports of allocations.
type poller struct {
	jobs        *jobList
	allocations *allocationList
	losses      *losses
	pacer       *pacer
	sizer       *sizer
}

func (p *poller) apply(a *allocation, report cluster.Job) {
	a.refresh()
	a.id = cmp.Or(report.ID, a.id)
	a.pendingFor = pendingReason(report)
	now := time.Now()
	switch interpret(a, report, now) {
	case foundNeverSubmitted:
		// Its jobs go on waiting.
		p.allocations.drop(a)
	case foundEnded:
		p.losses.settle(a, report)
	case foundCompleting:
		a.completing = now
		p.pacer.pollSoon()
	case foundRequeued:
		// It is to be cancelled, as it would only start a pilot that leaves at once.
		report.State = cluster.Requeued
		p.losses.record(a, report)
		a.requeued = true
		a.dismiss()
	case foundHopeless:
		p.jobs.refuseAll(p.jobs.awaiting(a), neverStarts(a, report.Reason, p.sizer.partition))
		a.dismiss()
	case foundRunning:
		a.ends = now.Add(report.Left)
	case foundPending:
		// It may have been requeued before its pilot began.
		a.ends = time.Time{}
		a.completing = time.Time{}
	case foundNothing:
	}
}

// neverStarts names the time limit itself, for which Slurm may give only the reason PartitionConfig.
func neverStarts(a *allocation, reason string, partition cluster.Partition) error {
	r := a.request
	size := fmt.Sprintf("--cpus-per-task=%g", r.Cores)
	if r.GPUs > 0 {
		size += fmt.Sprintf(" and gpu:%d", r.GPUs)
	}
	advice := fmt.Sprintf("it asks for %s for %v, so check the site's slurm keys", size, r.Length)
	if partition.Longest > 0 && r.Length > partition.Longest {
		const tooLong = "slurm.time is %v, and partition %s allows %v"
		advice = fmt.Sprintf(tooLong, r.Length, partition.Name, partition.Longest)
	}
	return fmt.Errorf("job %s would never start in Slurm (%s), and was cancelled: %s", a.id, reason, advice)
}
