package progress

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/run/engine"
)

func queuedSnapshot() engine.Snapshot {
	return engine.Snapshot{
		Elapsed: 3, Guessing: true,
		Sites: []engine.SiteProgress{{
			Name: "hpc", Total: 9, Done: 2, Running: []string{"map[a]"}, Queued: []string{"b", "c"}, Reason: "Priority",
		}},
		Steps: []engine.StepProgress{
			{Name: "index", Tasks: 1, Done: 1},
			{Name: "map", Tasks: 4, Done: 1, Running: 1, Queued: 2},
			{Name: "sort", Tasks: 3},
			{Name: "join", Tasks: 1},
		},
	}
}

func TestALineTellsOfStepsAndQueuesAndGuessesNoEnd(t *testing.T) {
	var out strings.Builder
	(&plain{out: &out}).Progress(queuedSnapshot())
	const want = "2 of 9 tasks done in 3s (hpc 2/9 with 2 queued (Slurm: Priority)); map 1/4, 1 running, 2 queued\n"
	if out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestASmallScreenKeepsTheStepsUnderWay(t *testing.T) {
	var out strings.Builder
	view := &live{out: &out, size: func() (int, int) { return 100, 6 }}
	view.Progress(queuedSnapshot())
	for name, shown := range map[string]bool{"index": false, "1 running, 2 queued": true, "sort": true, "join": false} {
		if strings.Contains(out.String(), name) != shown {
			t.Errorf("%q should be shown: %v\n%s", name, shown, &out)
		}
	}
}
