package ledger

import (
	"github.com/tierwise/tierwise/internal/run/state"
)

// Blank is an attempt that says only which task it is for.
func (l *Ledger) Blank(task int32) *state.Attempt {
	t := &l.Graph.Workflow.Tasks[task]
	a := &state.Attempt{Task: t.ID}
	if len(t.Outputs) > 0 {
		a.FirstOutput = t.Outputs[0]
	}
	return a
}

// matchAttempts finds the tasks of earlier attempts by their first outputs, since ids change hands.
func (l *Ledger) matchAttempts(known *state.Known) {
	tasks := make(map[state.ResultKey]int32, len(l.Tasks))
	for i := range l.Tasks {
		key := l.Blank(int32(i)).Key()
		tasks[key] = int32(i)
		l.Tasks[i].Result = known.Results[key]
		if l.Tasks[i].Result == nil {
			l.Tasks[i].Result = known.Borrowed[key]
		}
	}
	// A result for other outputs is never up to date, but it tells why its task must run.
	former := map[int32]*state.Attempt{}
	for key, result := range known.Results {
		_, matched := tasks[key]
		task, named := l.Graph.Task(result.Task)
		if !matched && named && l.Tasks[task].Result == nil && (former[task] == nil || former[task].ID < result.ID) {
			former[task] = result
		}
	}
	for task, result := range former {
		l.Tasks[task].Result = result
	}
	for _, a := range known.Open {
		if task, matched := tasks[a.Key()]; matched {
			a.Task = l.Graph.Workflow.Tasks[task].ID
			l.Tasks[task].Open = append(l.Tasks[task].Open, a)
		} else {
			l.Strays = append(l.Strays, a)
		}
	}
}
