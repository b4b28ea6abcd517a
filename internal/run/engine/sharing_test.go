//go:build unix

package engine_test

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/sharing/board"
	"github.com/tierwise/tierwise/schedule"
)

// machineRuns are runs in simulated time that have one board, and a device of four cores. Their tasks take 1 s.
type machineRuns struct {
	t     *testing.T
	board string
	sync.WaitGroup
}

type sharedRun struct {
	*world
	arrival float64
	outcome *engine.Outcome
}

func newMachineRuns(t *testing.T) *machineRuns {
	return &machineRuns{t: t, board: filepath.Join(t.TempDir(), "board")}
}

func (m *machineRuns) add(ctx context.Context, arrival float64, s *fixture, goal schedule.Goal) *sharedRun {
	s.platform.Site("laptop").Cores = 4
	w, opts := planned(m.t, s, "heft", goal)
	w.keepSnapshots = true
	opts.learning.Board = board.NewMember(m.board, "")
	r := &sharedRun{world: w, arrival: arrival}
	m.Go(func() {
		time.Sleep(time.Duration(arrival * float64(time.Second)))
		r.outcome = w.follow(ctx, m.t, opts)
	})
	return r
}

func onLaptop(tasks int) *fixture { return burst(tasks, 1, "laptop") }

func requireDoneWithinCores(t *testing.T, runs ...*sharedRun) {
	t.Helper()
	var starts []float64
	for _, r := range runs {
		if r.outcome.Status != engine.StatusDone {
			t.Fatalf("a run ended as %s: %v", r.outcome.Status, r.outcome.Failures)
		}
		for _, row := range r.outcome.Placements {
			if row.Site == "laptop" {
				starts = append(starts, r.arrival+row.Start)
			}
		}
	}
	slices.Sort(starts)
	for i := 4; i < len(starts); i++ {
		if starts[i]-starts[i-4] < 1-1e-6 {
			t.Fatalf("five tasks run at %g s", starts[i])
		}
	}
}

func TestANewcomerGetsHalfOfASite(t *testing.T) {
	// At 2 s the runs look at the board at the same instants, in any order. The newcomer may then get more than
	// its half for a round, and end sooner than it expected.
	for _, c := range []struct{ arrival, mostEarly float64 }{{2, 1.5}, {2.55, 0.2}} {
		synctest.Test(t, func(t *testing.T) {
			m := newMachineRuns(t)
			long := m.add(t.Context(), 0, onLaptop(48), fastest)
			short := m.add(t.Context(), c.arrival, onLaptop(8), fastest)
			m.Wait()
			requireDoneWithinCores(t, long, short)
			// It waits for a task's end, and then needs four rounds. Together they have work for 14 s.
			if took := short.outcome.Actual.Time; took < 3.9 || took > 5.3 || long.outcome.Actual.Time > 15 {
				t.Errorf("the newcomer took %g s, and the other %g s", took, long.outcome.Actual.Time)
			}
			if !short.outcome.Waited || short.timesTold("tasks on laptop take turns") != 1 {
				t.Errorf("the notices are %q", short.notices)
			}
			s := short.snapshots[15]
			if early := s.Elapsed + s.Left - short.outcome.Actual.Time; early < -0.2 || early > c.mostEarly {
				t.Errorf("at %g s it expected %g s more, and took %g s", s.Elapsed, s.Left, short.outcome.Actual.Time)
			}
		})
	}
}

func TestASmallRunNeedsOnlyOneRound(t *testing.T) {
	for _, isGuess := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			few := onLaptop(4)
			for i := range few.workflow.Tasks {
				if isGuess {
					few.workflow.Tasks[i].Runtime = nil
				}
			}
			m := newMachineRuns(t)
			long := m.add(t.Context(), 0, onLaptop(24), fastest)
			small := m.add(t.Context(), 2.25, few, fastest)
			m.Wait()
			requireDoneWithinCores(t, long, small)
			if took := small.outcome.Actual.Time; took > 2 {
				t.Errorf("it took %g s, with guesses %v", took, isGuess)
			}
		})
	}
}

func TestARunTellsOthersTheLengthsThatItsTasksHaveShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		overstated := onLaptop(48)
		for i := range overstated.workflow.Tasks {
			overstated.workflow.Tasks[i].Runtime = new(60.0)
		}
		m := newMachineRuns(t)
		m.add(t.Context(), 0, overstated, fastest)
		time.Sleep(10500 * time.Millisecond)
		if job := board.Look(m.board)[0].Jobs[0]; job.Left > 3 {
			t.Errorf("after 40 tasks of 1 s, one has %g s left", job.Left)
		}
		m.Wait()
	})
}

func TestARunMeetsADeadlineThatAnEqualShareWouldMiss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		goal := fastest
		goal.Limits.Deadline = new(8.5)
		m := newMachineRuns(t)
		long := m.add(t.Context(), 0, onLaptop(48), fastest)
		urgent := m.add(t.Context(), 0.55, onLaptop(24), goal)
		m.Wait()
		requireDoneWithinCores(t, long, urgent)
		if took := urgent.outcome.Actual.Time; took > 8.5 {
			t.Errorf("it took %g s", took)
		}
	})
}

func TestWorkMovesOffASiteThatAnotherRunHasComeTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachineRuns(t)
		free := m.add(t.Context(), 0, burst(120, 1, "laptop", "vm1"), fastest)
		bound := m.add(t.Context(), 0.55, onLaptop(80), fastest)
		m.Wait()
		requireDoneWithinCores(t, free, bound)
		// Its plan has 80 tasks on the laptop, which would take 39 s on two cores. With the VM's two it needs 30 s.
		if took := free.outcome.Actual.Time; took > 33 || free.outcome.Replans == 0 {
			t.Errorf("it took %g s, with %d new plans", took, free.outcome.Replans)
		}
	})
}

func TestAPaidVMIsStoppedWhileItsRunWaitsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := paidVMFixture()
		s.workflow.Tasks[0].Outputs = []string{"first"}
		for _, task := range [][4]string{{"middle", "laptop", "first", "second"}, {"last", "vm1", "second", ""}} {
			added := s.task(task[0], task[1], 0, 1, task[2], task[3])
			added.Where, added.Runtime = []string{task[1]}, new(1.0)
		}
		m := newMachineRuns(t)
		m.add(t.Context(), 0, burst(4, 120, "laptop"), fastest)
		waiting := m.add(t.Context(), 0.55, s, fastest)
		m.Wait()
		requireDoneWithinCores(t, waiting)
		// The VM works for 11 s, and idles for a minute.
		if bill, starts := waiting.bill(), waiting.machine("vm1").starts; bill > 75 || starts != 2 {
			t.Errorf("the VM was started %d times, and cost $%g", starts, bill)
		}
	})
}

func TestARunThatWaitsForItsTurnCanBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		m := newMachineRuns(t)
		long := m.add(t.Context(), 0, onLaptop(8), fastest)
		waiting := m.add(ctx, 0.25, onLaptop(4), fastest)
		m.Wait()
		requireDoneWithinCores(t, long)
		if o := waiting.outcome; o.Status != engine.StatusInterrupted || len(o.Placements) > 0 || long.outcome.Waited {
			t.Errorf("it ended as %s with %d attempts", o.Status, len(o.Placements))
		}
	})
}
