// Package outcome holds what the engine tells of a run: snapshots while it goes on, the outcome at its
// end, and the log that both are made from.
package outcome

import (
	"errors"
	"fmt"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Status is how a run ended.
type Status string

// The ways for a run to end.
const (
	StatusDone        Status = "done"
	StatusFailed      Status = "failed"
	StatusInterrupted Status = "interrupted"
)

// TaskState is what became of a task.
type TaskState string

// The states of a task after a run. A cached task was up to date; a skipped one never started, or
// was cancelled.
const (
	TaskDone    TaskState = "done"
	TaskCached  TaskState = "cached"
	TaskFailed  TaskState = "failed"
	TaskSkipped TaskState = "skipped"
)

// Outcome is what a run did. Times are seconds from its start.
type Outcome struct {
	Status Status
	// Actual has the measured time, and the energy and cost that the model gives the measured timeline.
	Actual schedule.Figures
	// Limits are those that the run is judged by, if a caller has set them.
	Limits schedule.Limits
	// Meter names what has measured the energy, if a caller has put that in place of the model's.
	Meter string
	// Replans counts the plans after the first, apart from those that only put its times right.
	Replans int
	// Waited means that some task has had to wait for another of the user's runs.
	Waited bool
	// Tasks has a record for every task, in the workflow's order.
	Tasks []TaskRecord
	// Failures are in the order heard. One that is a task's own is a *TaskError.
	Failures []error
	// Published names the outputs that lie under their real names and are up to date.
	Published []string
	// Outdated names those that an earlier run left there, and that this one did not get to replace.
	Outdated []string
	// Unstopped are the jobs that may still be running.
	Unstopped []Job

	// Placements and Hops are the measured timeline, and Graph has the files' measured sizes.
	// There is a placement, and an end, for each attempt.
	Placements []schedule.Placement
	Ends       []End
	Hops       []schedule.Transfer
	Graph      *workflow.Graph
	// Platform has the last estimates.
	Platform *platform.Platform

	// Rents is the part of the cost that went on the time of each VM.
	Rents map[string]float64
	// Bill returns the cost and the Rents so far.
	Bill func() (cost float64, rents map[string]float64)
}

// Recount brings the cost up to date. Call it after closing the fleet, which may have had VMs to stop.
func (o *Outcome) Recount() { o.Actual.Cost, o.Rents = o.Bill() }

// Unstarted is the outcome of a run that ended before it had begun to follow a plan.
func Unstarted(g *workflow.Graph, p *platform.Platform, status Status) *Outcome {
	o := &Outcome{Status: status, Graph: g, Platform: p, Tasks: make([]TaskRecord, len(g.Workflow.Tasks))}
	for i := range o.Tasks {
		o.Tasks[i] = TaskRecord{ID: g.Workflow.Tasks[i].ID, State: TaskSkipped}
	}
	return o
}

// TaskRecord is what became of one task.
type TaskRecord struct {
	ID, Site string
	State    TaskState
	// Attempts is 0 for a task that never started; then Start and Finish mean nothing.
	Attempts      int
	Start, Finish float64
}

// TaskError is a task's own failure, on its last attempt.
type TaskError struct {
	ID, Site, Script string
	Attempts         int
	// The rest are as in worker.Result.
	Cause      string
	Exit       int
	Tail       string
	Unfinished []worker.Unfinished

	Aftermath worker.Aftermath
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("task %q failed on %s: %s", e.ID, e.Site, e.Cause)
}

// Job names an attempt for a person.
type Job struct{ Task, Site string }

// BudgetError says that work is left which the budget cannot pay for.
type BudgetError struct{ Budget float64 }

func (e *BudgetError) Error() string {
	return fmt.Sprintf("the rest would pass the budget of %s, and cannot run on a free site.\n"+
		"Finished work is kept: run again, with a new budget, to go on", units.Money(e.Budget))
}

// RefusalError is a planner's way to end a run whose rest would cost too much. Running tasks are left to end.
type RefusalError struct{ Reason error }

func (e *RefusalError) Error() string { return e.Reason.Error() }
func (e *RefusalError) Unwrap() error { return e.Reason }

// IsRefusal reports whether err is a RefusalError.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*RefusalError](err)
	return refused
}

// IsUnpaid reports whether err is a BudgetError.
func IsUnpaid(err error) bool {
	_, unpaid := errors.AsType[*BudgetError](err)
	return unpaid
}

// OnlyUnpaid reports whether the budget is all that kept a run from its end.
func (o *Outcome) OnlyUnpaid() bool { return len(o.Failures) == 1 && IsUnpaid(o.Failures[0]) }
