package core

import (
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/engine/drift"
	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/schedule"
)

// recorder hands the facts of a reply to the parts that keep them. It decides nothing.
type recorder struct {
	workload   *stage.Workload
	dispatcher *stage.Dispatcher
	log        *outcome.Log
	monitor    *drift.Monitor
	pace       *drift.Pace
	budget     *budget
	sites      *sites
	prices     *prices
	learner    *learner
	files      *files
}

func (rec *recorder) record(r *Reply, now float64) {
	s := r.Call.Step
	firstBoot := false
	if s.Kind == stage.StartSite && r.Err == nil {
		firstBoot = rec.sites.started(s.Site)
	}
	rec.learner.measureCall(r, firstBoot)
	price := rec.files.record(r, now)
	switch s.Kind {
	case stage.RunTask, stage.AwaitDuplicate, stage.CancelStray:
		rec.closeAttempt(r)
		rec.files.recordLog(r)
		switch {
		case ranInThisRun(r):
			rec.countAttempt(r)
			price += rec.prices.job(s, r.Took.Length())
		case rec.calledWithMissingInput(r):
			rec.learner.freeInstance(s.Site, r.Took.Finish)
			price += rec.prices.job(s, r.Took.Length())
		case r.Call.warm:
			rec.learner.freeInstance(s.Site, now) // the call has not used it
		}
	case stage.StopVM:
		rec.stopEnded(r, now)
	}
	// To reach a VM that is always on is no work for it.
	wasWork := s.Kind != stage.StartSite || rec.workload.Platform.Site(s.Site).StartsOnDemand()
	rec.budget.callEnded(r.Call, price, wasWork)
	rec.sites.callEnded(r, now)
}

func (rec *recorder) stopEnded(r *Reply, now float64) {
	rec.sites.stopEnded(r.Call.Step.Site, r.Err != nil, now)
	if r.Err == nil {
		return
	}
	for _, a := range r.Call.Ending {
		rec.workload.Ledger.Tasks.AddStray(a) // it may be running after all
	}
}

// closeAttempt takes in that an attempt has ended, or that its end is still unknown.
func (rec *recorder) closeAttempt(r *Reply) {
	l := rec.workload.Ledger
	s, a := r.Call.Step, r.Attempt
	if s.Kind == stage.RunTask {
		l.Tasks.End(s.Task)
	}
	s.Earlier = nil
	if a == nil {
		return
	}
	switch {
	case a.Outlives && a.State != state.Running:
		rec.sites.jobEnded(a.Site, a.Name)
	case a.Outlives && s.Kind == stage.CancelStray:
		l.Tasks.AddStray(a)
	case a.Outlives:
		l.Tasks.KeepOpen(s.Task, a)
	case r.kind() == failure.Unstopped:
		rec.log.Unstopped = append(rec.log.Unstopped, outcome.Job{Task: a.Task, Site: a.Site})
	}
}

// ranInThisRun reports whether a reply is that of a job which counts as one of its task's attempts.
func ranInThisRun(r *Reply) bool {
	if r.Attempt == nil || r.Call.Step.Kind == stage.CancelStray {
		return false
	}
	kind := r.kind()
	neverStarted := kind == failure.Throttled || kind == failure.Missing || kind == failure.Expired
	goneEarlier := r.Adopted && kind == failure.Vanished
	return !neverStarted && !goneEarlier
}

// calledWithMissingInput reports whether a function was called, and found an input missing. The task did not start,
// but the call is billed.
func (rec *recorder) calledWithMissingInput(r *Reply) bool {
	s := r.Call.Step
	wasSubmitted := s.Kind == stage.RunTask && r.Attempt != nil
	return wasSubmitted && r.kind() == failure.Missing && rec.workload.Platform.Site(s.Site).RunsCalls()
}

func (rec *recorder) countAttempt(r *Reply) {
	s := r.Call.Step
	succeeded := r.endedAs(state.Done)
	row := schedule.Placement{ID: r.Attempt.Task, Site: s.Site, Cores: s.Cores}
	row.Start, row.Finish = r.Took.Start, r.Took.Finish
	end := outcome.End{Succeeded: succeeded, Failed: r.endedAs(state.Failed), Queued: rec.queued(r)}
	rec.log.Attempted(s.Task, row, end)
	if rec.workload.Platform.Site(s.Site).RunsCalls() {
		rec.learner.freeInstance(s.Site, r.Took.Finish)
	}
	if !succeeded {
		return
	}
	rec.learner.measureTask(r)
	if r.Adopted {
		return // only the end of it was seen
	}
	rec.pace.Add(s.Planned.Length(), r.Took.Length())
	if rec.dispatcher.Stage().Has(s) {
		rec.monitor.TaskEnded(drift.Timing{
			PlannedFinish: s.Planned.Finish, Finish: r.Took.Finish,
			PlannedSeconds: s.Planned.Length(), Seconds: r.Took.Length(),
			Measured: rec.workload.Task(s.Task).Trust().Basis.Measured(),
		})
	}
}

// queued is the part of an attempt on a cluster that its worker does not account for.
func (rec *recorder) queued(r *Reply) float64 {
	result := &r.Result
	if !rec.workload.Platform.Site(r.Call.Step.Site).QueuesTasks() || result.Elapsed <= 0 {
		return 0
	}
	worked := result.Preparing + result.Staging + result.Elapsed + result.Storing
	return max(0, r.Took.Length()-worked.Seconds())
}
