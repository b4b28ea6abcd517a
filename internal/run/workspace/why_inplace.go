package workspace

import (
	"context"
	"slices"

	"github.com/tierwise/tierwise/internal/format/target"
	"github.com/tierwise/tierwise/internal/run/ledger"
)

// isInPlace reports whether lines of a list use a file where it lies, or have written it there.
func (q *question) isInPlace(name string) bool {
	if q.workflow.Remote.Has(name) {
		return false
	}
	path := target.PathInPlace(q.workflow, name)
	writers, _ := q.work.inPlace.Writers(path)
	isThere := exists(path) && q.work.inPlace.IsUsed(path)
	return writers != nil || isThere || target.LinesWriting(q.work.Graph.Workflow, name) != nil
}

// ofFileInPlace goes by the file's history, since it is no line's output and several may have written it.
func (q *question) ofFileInPlace(ctx context.Context) error {
	if _, err := q.lookAt(ctx, q.File); err != nil {
		return err
	}
	l := q.work.ledger
	writers, edited := q.work.inPlace.Writers(target.PathInPlace(q.workflow, q.File))
	q.Edited = q.Present != nil && (edited || slices.Contains(writers, ""))
	q.addWriters(writers)
	lines := target.LinesWriting(l.Graph.Workflow, q.File)
	for _, id := range writers {
		if task, listed := l.Graph.Task(id); listed {
			lines = append(lines, task)
		}
	}
	mustRun := slices.ContainsFunc(lines, func(task int32) bool { return l.Tasks.All[task].Left() })
	switch {
	case mustRun && q.Present == nil:
		q.State = ledger.Missing
	case mustRun:
		q.State = ledger.Stale
	case writers == nil:
		q.State = ledger.Input
	case q.Present == nil:
		q.State = ledger.Removed
	default:
		q.State = ledger.Current
	}
	return q.findCauses(ctx, lines...)
}

// addWriters sets MadeBy to the results of some lines, the last to write first.
func (q *question) addWriters(ids []string) {
	results := map[string]int64{}
	for _, result := range q.known.Results {
		results[result.Task] = result.ID
	}
	for _, id := range slices.Backward(ids) {
		if attempt, succeeded := results[id]; succeeded {
			q.MadeBy = append(q.MadeBy, attempt)
		} else if id != "" {
			q.note("The line %s wrote to it too, but has no result that counts.", id)
		}
	}
}
