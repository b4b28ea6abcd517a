package slurm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
)

const (
	// submissionLimit is how long another dispatcher's sbatch may be on its way.
	submissionLimit = 3 * time.Minute
	// completionLimit is how long Slurm may be ending an allocation. A dead node can keep it at that.
	completionLimit = 3 * time.Minute
)

// poll asks Slurm about all allocations at once.
func (d *dispatcher) poll(ctx context.Context) {
	asked := slices.Clone(d.allocations)
	known := make([]cluster.Job, len(asked))
	for i, a := range asked {
		known[i] = cluster.Job{ID: a.id, Name: a.folder.Name}
	}
	d.call(func() func() {
		err := d.inquire(ctx, known)
		return func() {
			d.calls.note(err)
			d.calls.lastPoll = time.Now()
			d.calls.pollPause = min(max(2*d.calls.pollPause, shortestPoll), longestPoll)
			for i, a := range asked {
				if err == nil && slices.Contains(d.allocations, a) {
					d.hear(a, known[i])
				}
			}
		}
	})
}

// inquire fills in jobs that have a name, from the queue or else from the accounts.
func (d *dispatcher) inquire(ctx context.Context, jobs []cluster.Job) error {
	var names, gone []string
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	queued, err := d.cluster.Jobs(ctx, names)
	if err != nil {
		return err
	}
	for i, job := range jobs {
		if at := slices.IndexFunc(queued, func(q cluster.Job) bool { return q.Name == job.Name }); at >= 0 {
			jobs[i] = queued[at]
		} else if job.ID != "" {
			gone = append(gone, job.ID)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	for _, past := range d.cluster.Past(ctx, gone) {
		// The accounts may lag, and hold a job for running that the controller has dropped.
		if i := slices.IndexFunc(jobs, func(job cluster.Job) bool { return job.ID == past.ID }); i >= 0 && past.State.Ended() {
			jobs[i].State = past.State
		}
	}
	return nil
}

// hear takes in Slurm's word on an allocation.
func (d *dispatcher) hear(a *allocation, word cluster.Job) {
	a.refresh()
	if word.ID != "" {
		a.id = word.ID
	}
	switch {
	case word.State == cluster.Unknown && word.ID == "" && !a.begun():
		// Slurm never had it, and its jobs go on waiting.
		if a.doubtful || a.mail.Dismissed || time.Since(a.made) > submissionLimit {
			d.drop(a)
		}
	case word.State == cluster.Unknown && word.ID == "" && a.id != "":
		// Another dispatcher submitted it while we asked.
	case word.State.Ended():
		d.bury(a, word)
	case word.State == cluster.Completing:
		if a.completing.IsZero() {
			a.completing = time.Now()
			d.calls.pollSoon()
		} else if time.Since(a.completing) > completionLimit {
			d.bury(a, word)
		}
	case a.begun() && word.Restarts > a.status.Restarts:
		// It is to be cancelled, as it would only start a pilot that leaves at once.
		word.State = cluster.Requeued
		d.recordLosses(a, word)
		a.requeued = true
		a.dismiss()
	case !a.begun() && word.Hopeless(time.Since(a.made)):
		d.refuseAll(d.awaiting(a), d.hopeless(a, word.Reason))
		a.dismiss()
	case word.State == cluster.Running && word.Left > 0:
		a.ends = time.Now().Add(word.Left)
	case word.State == cluster.Pending:
		// It may have been requeued before its pilot began.
		a.ends = time.Time{}
		a.completing = time.Time{}
	}
}

func (d *dispatcher) awaiting(a *allocation) []*job {
	return slices.DeleteFunc(d.waiting(), func(j *job) bool { return j.awaits != a })
}

// hopeless names the time limit itself, for which Slurm may give only the reason PartitionConfig.
func (d *dispatcher) hopeless(a *allocation, reason string) error {
	advice := fmt.Sprintf("it asks for --cpus-per-task=%g for %v, so check the site's slurm keys", a.request.Cores, a.request.Length)
	if s := d.sizer; s != nil && s.partition.Longest > 0 && a.request.Length > s.partition.Longest {
		advice = fmt.Sprintf("slurm.time is %v, and partition %s allows %v", a.request.Length, s.partition.Name, s.partition.Longest)
	}
	return fmt.Errorf("job %s would never start in Slurm (%s), and was cancelled: %s", a.id, reason, advice)
}
