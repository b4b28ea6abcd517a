package classic

import (
	"fmt"
	"strconv"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// ReadGoCJ makes a task of each length. It is the runtime at speed 1, so a site's speed is in MIPS.
func ReadGoCJ(text string, w *workflow.Workflow, _ *warning.Log) error {
	count := 0
	for range rows(text) {
		count++
		if count > limit.Tasks {
			return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
		}
	}
	r := &reader{w: w}
	w.Tasks = make([]workflow.Task, 0, count)
	for row := range rows(text) {
		if row.count > 1 {
			r.failf(row.line, "expected one length, in millions of instructions, not %d values", row.count)
			continue
		}
		length := r.number(row.line, row.words()[0])
		id := strconv.Itoa(len(w.Tasks))
		w.Tasks = append(w.Tasks, workflow.Task{ID: id, Kind: "job", Runtime: &length, Line: row.line})
	}
	return r.errs.Err()
}
