package progress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/engine"
)

func isUnderWay(step engine.StepProgress) bool { return step.Running+step.Queued > 0 }
func isFinished(step engine.StepProgress) bool { return step.Done == step.Tasks }

// stepsToShow picks at most so many steps, in their order. Those that are under way or have failed are
// the last to be left out, and those that are finished are the first.
func stepsToShow(steps []engine.StepProgress, most int) []engine.StepProgress {
	shown := slices.Clone(steps)
	for len(shown) > max(0, most) {
		drop := slices.IndexFunc(shown, isFinished)
		for i := len(shown) - 1; drop < 0 && i >= 0; i-- {
			if !isUnderWay(shown[i]) && shown[i].Failed == 0 {
				drop = i
			}
		}
		if drop < 0 {
			drop = len(shown) - 1
		}
		shown = slices.Delete(shown, drop, drop+1)
	}
	return shown
}

// stepActivity says what a step's tasks are doing.
func stepActivity(step engine.StepProgress) string {
	var parts []string
	for _, part := range []struct {
		tasks int
		state string
	}{{step.Failed, "failed"}, {step.Running, "running"}, {step.Queued, "queued"}} {
		if part.tasks > 0 {
			parts = append(parts, fmt.Sprint(part.tasks, " ", part.state))
		}
	}
	return strings.Join(parts, ", ")
}

// queueNote is "" if no task waits in a site's queue.
func queueNote(queued []string, reason string) string {
	switch {
	case len(queued) == 0:
		return ""
	case reason == "":
		return fmt.Sprintf("%d queued", len(queued))
	}
	return fmt.Sprintf("%d queued (Slurm: %s)", len(queued), escaped(reason))
}
