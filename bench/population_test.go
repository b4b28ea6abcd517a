package main

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/schedule"
)

func TestTheLeadIsPairedByMatrixAndSeed(t *testing.T) {
	standing := func(solver string, makespans ...float64) schedule.Standing {
		s := schedule.Standing{Solver: solver}
		for _, makespan := range makespans {
			s.Runs = append(s.Runs, schedule.Trial{Figures: schedule.Figures{Time: makespan}})
		}
		return s
	}
	solvers := make([]matrixRuns, 3)
	solvers[0].add(standing("fifo", 200), 100, nil)
	solvers[0].add(standing("fifo", 20), 10, nil)
	solvers[1].add(standing("climb", 102, 104), 100, nil)
	solvers[1].add(standing("climb", 15.1, 15.3), 10, nil)
	solvers[2].add(standing("hhrl", 101, 101), 100, nil)
	solvers[2].add(standing("hhrl", 15, 15), 10, nil)
	// The differences are 1, 3, 1 and 3 points, however far apart the matrices are.
	const want = `| solver | best | mean | lead of hhrl | diversity | its change | solve |
|---|---|---|---|---|---|---|
| fifo | +100.000% | +100.000% |  |  |  | 0.00 s |
| climb | +26.500% | +27.500% | +2.000 ± 0.577 |  |  | 0.00 s |
| hhrl | +25.500% | +25.500% |  |  |  | 0.00 s |
`
	if got := markdown(matrixSection("2x2", "", solvers).Table); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTheCommonestStateIsCountedOverAllRuns(t *testing.T) {
	near, far := schedule.Round{State: "near/low"}, schedule.Round{State: "far/high"}
	runs := []page.Search{{Rounds: []schedule.Round{far}}, {Rounds: slices.Repeat([]schedule.Round{near}, 3)}}
	if state, share := commonestState(runs); state != near.State || share != 0.75 {
		t.Errorf("got %s with %g", state, share)
	}
}
