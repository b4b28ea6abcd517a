package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/tierwise/tierwise/workflow"
)

// shownNames is how many targets or steps a sentence names.
const shownNames = 6

// LeftOut says what a workflow's targets do not need. It prints nothing if there is no such task.
func LeftOut(out io.Writer, w *workflow.Workflow) error {
	part := w.Part
	if part == nil || len(part.LeftOut)+len(part.LeftPending) == 0 {
		return nil
	}
	var steps []string
	listed := map[string]bool{}
	for _, task := range part.LeftOut {
		if step := part.Whole.Workflow.Tasks[task].KindName(); !listed[step] {
			listed[step] = true
			steps = append(steps, step)
		}
	}
	what := fmt.Sprintf("%s (%s)", Count(len(part.LeftOut), "task"), some(steps))
	switch {
	case steps == nil:
		what = "all of " + some(part.LeftPending)
	case part.LeftPending != nil:
		what += ", and all of " + some(part.LeftPending)
	}
	_, err := fmt.Fprintf(out, "\nLeft out, as not needed for %s: %s.\n", some(part.Targets), what)
	return err
}

// some is series for the first few of some names.
func some(names []string) string {
	if more := len(names) - shownNames; more > 1 {
		names = slices.Concat(names[:shownNames], []string{fmt.Sprint(more, " more")})
	}
	return plain(Series(names))
}
