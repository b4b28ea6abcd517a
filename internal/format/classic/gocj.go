package classic

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// ReadGoCJ makes a task of each length. It is the runtime at speed 1, so a site's speed is in MIPS.
func ReadGoCJ(text string, w *workflow.Workflow) error {
	if strings.Count(text, "\n") > 2*limit.Tasks {
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	r := &reader{w: w}
	for row := range rows(text) {
		switch {
		case len(w.Tasks) == limit.Tasks:
			return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
		case len(row.words) > 1:
			r.failf(row.line, "expected one length, in millions of instructions, not %d values", len(row.words))
		}
		w.Tasks = append(w.Tasks, workflow.Task{ID: strconv.Itoa(len(w.Tasks)), Kind: "job", Runtime: new(r.number(row.line, row.words[0])), Line: row.line})
	}
	return r.errs.Err()
}
