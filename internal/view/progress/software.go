package progress

import (
	"errors"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/engine"
)

// withoutRepeats keeps one of the failures of tasks that all waited for the same setup or conda environment.
func withoutRepeats(failures []error) (kept []error) {
	type fault struct{ site, cause string }
	seen := map[fault]bool{}
	for _, err := range failures {
		task, isTask := errors.AsType[*engine.TaskError](err)
		if isTask && failure.KindOf(err) == failure.Software {
			key := fault{task.Site, task.Cause}
			if seen[key] {
				continue
			}
			seen[key] = true
		}
		kept = append(kept, err)
	}
	return kept
}
