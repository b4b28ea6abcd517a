package engine

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/run/ledger"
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
	// Meter names what has measured the energy, if a caller has put that in place of the model's.
	Meter string
	// Replans counts the plans after the first, apart from those that only put its times right.
	Replans int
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
	// There is a placement for each attempt.
	Placements []schedule.Placement
	Hops       []schedule.Transfer
	Graph      *workflow.Graph
	// Platform has the last estimates.
	Platform *platform.Platform

	billing *billing
}

// Recount brings the cost up to date. Call it after closing the fleet, which may have had VMs to stop.
func (o *Outcome) Recount() { o.Actual.Cost = o.billing.spent() }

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
}

func (e *TaskError) Error() string {
	return fmt.Sprintf("task %q failed on %s: %s", e.ID, e.Site, e.Cause)
}

// Job names an attempt for a person.
type Job struct{ Task, Site string }

// withTrueSizes is a graph with the true sizes of the files that are known.
func (f *follower) withTrueSizes(graph *workflow.Graph) *workflow.Graph {
	g := *graph
	g.Files = slices.Clone(g.Files)
	for i := range g.Files {
		if content := f.ledger.Files[i].Content; content != nil {
			g.Files[i].Size = float64(content.Size)
			g.Files[i].Sized = true
		}
	}
	return &g
}

// spent prices the run so far, with running jobs as if they ended now.
func (f *follower) spent() schedule.Figures {
	now := f.now()
	rows := slices.Clone(f.outcome.Placements)
	for _, s := range f.running() {
		rows = append(rows, schedule.Placement{ID: f.taskOf(s).ID, Site: s.site, Cores: s.cores, Start: s.actual.start, Finish: now})
	}
	figures := checker.Measure(f.withTrueSizes(f.graph), f.platform, rows, f.outcome.Hops)
	figures.Time, figures.Cost = now, f.billing.spent()
	return figures
}

func (f *follower) conclude(interrupted bool) *Outcome {
	o, l := &f.outcome, f.ledger
	o.Actual, o.Graph, o.Platform = f.spent(), f.withTrueSizes(f.graph), f.platform
	o.billing = f.billing
	switch {
	case f.finished():
		o.Status = StatusDone
	case interrupted:
		o.Status = StatusInterrupted
	default:
		o.Status = StatusFailed
	}
	open := l.Strays
	o.Tasks = make([]TaskRecord, len(l.Tasks))
	for i := range l.Tasks {
		t := &l.Tasks[i]
		record := f.histories[i].TaskRecord
		record.ID = f.graph.Workflow.Tasks[i].ID
		switch {
		case record.State != "":
		case t.Status == ledger.UpToDate:
			record.State = TaskCached
			record.Site = t.Result.Site
		default:
			record.State = TaskSkipped
		}
		o.Tasks[i] = record
		open = append(open, t.Open...)
		if t.Active != nil {
			open = append(open, t.Active)
		}
	}
	for _, a := range open {
		if a.Outlives {
			o.Unstopped = append(o.Unstopped, Job{a.Task, a.Site})
		}
	}
	for _, file := range l.Files {
		switch {
		case file.Producer() == workflow.None:
		case file.Published():
			o.Published = append(o.Published, file.Name)
		case file.Seen.Hash != "" && (file.Content == nil || l.Wanted(file)):
			o.Outdated = append(o.Outdated, file.Name)
		}
	}
	slices.Sort(o.Outdated)
	slices.Sort(o.Published)
	return o
}
