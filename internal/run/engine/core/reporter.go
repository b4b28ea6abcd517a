package core

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/run/engine/drift"
	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/site"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// reporter describes the run. It changes nothing of it.
type reporter struct {
	workload   *stage.Workload
	dispatcher *stage.Dispatcher
	validity   *drift.Validity
	log        *outcome.Log
	pace       *drift.Pace
	status     *status
	budget     *budget
	sites      *sites
	throttles  *throttles
	others     *otherRuns
	shares     *shares
	queue      func(site string) site.Queue

	steps stepIndex
}

// succeeded reports whether all the work is done.
func (r *reporter) succeeded() bool {
	return r.dispatcher.Stage().Done() && !r.validity.Invalid() && r.status.failures == nil
}

// ending is how the run is about to end after a failure or an interrupt, and otherwise "".
func (r *reporter) ending() outcome.Status {
	holdsAny := r.throttles.holdsAny() || r.shares.holdsAny()
	onlyFailuresLeft := r.dispatcher.Idle() && !holdsAny && r.status.failures != nil
	switch {
	case r.succeeded():
		return ""
	case r.status.interrupted:
		return outcome.StatusInterrupted
	case r.status.ending || onlyFailuresLeft:
		return outcome.StatusFailed
	}
	return ""
}

func (r *reporter) snapshot(now float64) outcome.Snapshot {
	snap := outcome.Snapshot{Elapsed: now, Ending: r.ending(), Tasks: len(r.log.Tasks), Cached: r.log.Cached}
	snap.Spent = r.budget.spent(now)
	tallies := r.tallySteps()
	pace, known := paceOfRest(tallies, r.pace.Factor())
	snap.Guessing = !known
	if snap.Ending == "" && known {
		snap.Left = r.others.timeLeft(now, pace)
	}
	snap.Hops.Total, snap.Hops.Done = r.dispatcher.Hops()
	snap.Hops.Bytes = r.log.Bytes
	var starting []string
	for s := range r.dispatcher.Active() {
		switch s.Kind {
		case stage.MoveFile:
			snap.Hops.Moving++
		case stage.StartSite:
			starting = append(starting, s.Site)
		}
	}
	jobs := r.dispatcher.Jobs()
	snap.Steps = r.stepRows(tallies, jobs)
	sites := r.workload.Platform.Sites
	for i := range sites {
		if _, used := r.log.Site(sites[i].Name); !used && !r.dispatcher.Stage().Uses(sites[i].Name) {
			continue
		}
		row := r.progressOf(&sites[i], jobs)
		if row.Total == 0 {
			continue
		}
		row.Starting = slices.Contains(starting, row.Name)
		snap.Sites = append(snap.Sites, row)
	}
	return snap
}

func (r *reporter) progressOf(site *platform.Site, jobs []*stage.Step) outcome.SiteProgress {
	count, _ := r.log.Site(site.Name)
	row := outcome.SiteProgress{Name: site.Name, Kind: site.Kind, Done: count.Done, Failed: count.Failed}
	row.Pool = site.Pool
	row.Lost = r.sites.isLost(site.Name)
	for _, s := range jobs {
		switch id := r.workload.Task(s.Task).ID; {
		case s.Kind != stage.RunTask || s.Site != site.Name:
		case r.isQueued(s):
			row.Queued = append(row.Queued, id)
			row.Reason = r.queue(site.Name).Reason
		default:
			row.Running = append(row.Running, id)
		}
	}
	underWay := len(row.Running) + len(row.Queued)
	row.Total = row.Done + row.Failed + underWay + r.dispatcher.Stage().Unstarted(site.Name)
	return row
}

// isQueued reports whether a task is on a cluster that has not yet said that it has begun.
func (r *reporter) isQueued(job *stage.Step) bool {
	if !r.workload.Platform.Site(job.Site).QueuesTasks() {
		return false
	}
	active := r.workload.Ledger.Tasks.All[job.Task].Active
	return active == nil || !r.queue(job.Site).HasBegun(active.Name)
}

// spent measures the run so far, with running jobs as if they ended now.
func (r *reporter) spent(now float64) schedule.Figures {
	p := r.workload
	rows := slices.Clone(r.log.Placements)
	for _, s := range r.dispatcher.Jobs() {
		row := schedule.Placement{ID: p.Task(s.Task).ID, Site: s.Site, Cores: s.Cores, Start: s.Began, Finish: now}
		rows = append(rows, row)
	}
	figures := checker.Measure(p.WithTrueSizes(p.Graph), p.Platform, rows, r.log.Hops)
	figures.Time = now
	figures.Cost = r.budget.spent(now)
	return figures
}

func (r *reporter) outcome(now float64) *outcome.Outcome {
	o := &outcome.Outcome{
		Status:     outcome.StatusFailed,
		Actual:     r.spent(now),
		Replans:    r.log.Replans,
		Waited:     r.log.Waited,
		Tasks:      r.taskRecords(),
		Failures:   r.status.failures,
		Unstopped:  r.unstopped(),
		Placements: r.log.Placements,
		Ends:       r.log.Ends,
		Hops:       r.log.Hops,
		Graph:      r.workload.WithTrueSizes(r.workload.Graph),
		Platform:   r.workload.Platform,
		Rents:      r.budget.billing.Rents(now),
	}
	if r.succeeded() {
		o.Status = outcome.StatusDone
	} else if r.status.interrupted {
		o.Status = outcome.StatusInterrupted
	}
	o.Published, o.Outdated = r.outputs()
	return o
}

func (r *reporter) taskRecords() []outcome.TaskRecord {
	records := slices.Clone(r.log.Tasks)
	for i := range records {
		record, t := &records[i], &r.workload.Ledger.Tasks.All[i]
		record.ID = r.workload.Task(int32(i)).ID
		if record.State != "" {
			continue
		}
		record.State = outcome.TaskSkipped
		if t.Status == ledger.UpToDate {
			record.State = outcome.TaskCached
			record.Site = t.Result.Site
		}
	}
	return records
}

// unstopped lists the jobs that may still be running.
func (r *reporter) unstopped() []outcome.Job {
	l := r.workload.Ledger
	open := slices.Clone(l.Tasks.Strays)
	for i := range l.Tasks.All {
		open = append(open, l.Tasks.All[i].Open...)
		if active := l.Tasks.All[i].Active; active != nil {
			open = append(open, active)
		}
	}
	jobs := slices.Clone(r.log.Unstopped)
	for _, a := range open {
		if a.Outlives {
			jobs = append(jobs, outcome.Job{Task: a.Task, Site: a.Site})
		}
	}
	return jobs
}

// outputs is as Outcome.Published and Outcome.Outdated.
func (r *reporter) outputs() (published, outdated []string) {
	l := r.workload.Ledger
	for _, file := range l.Files.All {
		if file.Producer() == workflow.None {
			continue
		}
		isOutdated := file.Seen.Hash != "" && (file.Content == nil || l.Files.Wanted(file))
		if file.Published() {
			published = append(published, file.Name)
		} else if isOutdated && !isLog(r.workload, file) {
			outdated = append(outdated, file.Name)
		}
	}
	slices.Sort(published)
	slices.Sort(outdated)
	return published, outdated
}
