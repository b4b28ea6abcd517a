package ledger

import (
	"slices"

	"github.com/tierwise/tierwise/workflow"
)

// mayBeReadOutside reports whether a task that the run's targets leave out may read a file. Whether
// that task is up to date is not known.
func (l *Ledger) mayBeReadOutside(name string) bool {
	part := l.Graph.Workflow.Part
	if part == nil {
		return false
	}
	isLeftOut := func(task int32) bool {
		_, found := slices.BinarySearch(part.LeftOut, task)
		return found
	}
	file, exists := part.Whole.File(name)
	return part.LeftPending != nil || exists && slices.ContainsFunc(part.Whole.Readers(file), isLeftOut)
}

// isPart reports whether a graph leaves out tasks of its workflow, whose attempts and results must be left alone.
func isPart(g *workflow.Graph) bool { return g.Workflow.Part != nil }
