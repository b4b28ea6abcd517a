package core

import (
	"cmp"

	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/workflow"
)

// mostSteps is the number beyond which a snapshot has no steps.
const mostSteps = 200

// stepIndex numbers the workflow's own steps, which are not those of a stage.
type stepIndex struct {
	graph *workflow.Graph
	names []string
	// ofTask has each task's step.
	ofTask []int32
}

// update follows a graph that has grown.
func (x *stepIndex) update(g *workflow.Graph) {
	if x.graph == g {
		return
	}
	*x = stepIndex{graph: g, ofTask: make([]int32, len(g.Workflow.Tasks))}
	numbers := map[string]int32{}
	for i := range g.Workflow.Tasks {
		// The tasks of a flat workflow or a list of commands have no steps, but may have kinds.
		name := cmp.Or(g.Workflow.Tasks[i].Step, g.Workflow.Tasks[i].KindName())
		if _, seen := numbers[name]; !seen {
			numbers[name] = int32(len(x.names))
			x.names = append(x.names, name)
		}
		x.ofTask[i] = numbers[name]
	}
}

// stepTally sums up the tasks of one of the workflow's steps.
type stepTally struct {
	outcome.StepProgress
	// took is the seconds of the tasks that are done.
	took float64
	// Of the tasks that are left, guessed counts those whose runtimes are guesses. plannedGuessed is their
	// planned seconds, and plannedKnown is that of the others.
	guessed                      int
	plannedGuessed, plannedKnown float64
}

func (r *reporter) tallySteps() []stepTally {
	l := r.workload.Ledger
	r.steps.update(l.Graph)
	tallies := make([]stepTally, len(r.steps.names))
	for i, step := range r.steps.ofTask {
		tally := &tallies[step]
		switch record := &r.log.Tasks[i]; {
		case record.State == outcome.TaskDone:
			tally.Done++
			tally.took += record.Finish - record.Start
		case record.State == outcome.TaskFailed:
			tally.Failed++
		case l.Tasks.All[i].Status == ledger.UpToDate:
			continue
		default:
			tally.addLeft(r.workload.Task(int32(i)), r.dispatcher.Stage().StepOf(int32(i)))
		}
		tally.Tasks++
	}
	return tallies
}

// addLeft takes nil for a task that the present plan leaves out.
func (t *stepTally) addLeft(task *workflow.Task, planned *stage.Step) {
	switch {
	case planned == nil:
	case task.Trust().Basis == workflow.Guessed:
		t.guessed++
		t.plannedGuessed += planned.Planned.Length()
	default:
		t.plannedKnown += planned.Planned.Length()
	}
}

// paceOfRest is how many times as long as planned the tasks that are left should take, given the pace so
// far. A task whose runtime is a guess is taken to be like those of its step that are done. If there are
// none, known is false.
func paceOfRest(tallies []stepTally, pace float64) (_ float64, known bool) {
	var planned, expected float64
	for _, t := range tallies {
		if t.guessed > 0 && t.Done == 0 {
			return 0, false
		}
		planned += t.plannedKnown + t.plannedGuessed
		expected += pace * t.plannedKnown
		if t.guessed > 0 {
			expected += float64(t.guessed) * t.took / float64(t.Done)
		}
	}
	if planned == 0 || expected == 0 {
		return pace, true
	}
	return expected / planned, true
}

func (r *reporter) stepRows(tallies []stepTally, jobs []*stage.Step) (rows []outcome.StepProgress) {
	if len(tallies) > mostSteps {
		return nil
	}
	for _, s := range jobs {
		switch tally := &tallies[r.steps.ofTask[s.Task]]; {
		case s.Kind != stage.RunTask:
		case r.isQueued(s):
			tally.Queued++
		default:
			tally.Running++
		}
	}
	for i, tally := range tallies {
		if tally.Tasks > 0 {
			tally.Name = r.steps.names[i]
			rows = append(rows, tally.StepProgress)
		}
	}
	return rows
}
