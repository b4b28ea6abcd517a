package ledger

import (
	"cmp"

	"github.com/tierwise/tierwise/workflow"
)

// scriptOf is the text by which a task's script is known.
func scriptOf(t *workflow.Task) string { return cmp.Or(t.Command.Identity, t.Command.Script) }

// afterOf lists the tasks whose recipes are part of a task's own. The order of tasks that use paths
// in place is not: it changes as runs show which of them write.
func afterOf(t *workflow.Task) []string {
	if t.Command.InPlace != nil {
		return nil
	}
	return t.After
}

// keepResultsInFolder lets a task that now runs in the workflow's folder keep the result that it got in
// a private one. Its command is the same, and package inplace judges the files that it uses.
func (l *Ledger) keepResultsInFolder() {
	for i := range l.Tasks {
		t := &l.Tasks[i]
		command := l.Graph.Workflow.Tasks[i].Command
		if !command.InFolder() || t.Result == nil || t.Result.Key() != l.Blank(int32(i)).Key() {
			continue
		}
		result := *t.Result
		result.Recipe = l.Recipe(int32(i))
		result.Outputs = result.Outputs[:min(1, len(result.Outputs))]
		t.Result = &result
	}
}

// Force has a task run for a cause that its recipe does not show. Call Assess afterwards.
func (l *Ledger) Force(task int32, cause string) {
	t := &l.Tasks[task]
	if t.forced || t.Result == nil {
		return
	}
	if t.Left() {
		cause = t.Why
	}
	t.forced, t.cause = true, cause
	l.Strays = append(l.Strays, t.Open...)
	if t.Active != nil {
		l.Strays = append(l.Strays, t.Active)
	}
	t.Open, t.Active = nil, nil
}
