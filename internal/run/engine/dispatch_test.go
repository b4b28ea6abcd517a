package engine_test

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"

	"github.com/tierwise/tierwise/internal/run/engine"
)

// The times in these tests are those of synctest's clock, so they are exact on any machine.

// near allows for the engine's tick.
func near(got, want float64) bool { return got >= want-1e-6 && got <= want+0.25 }

func TestOvertaking(t *testing.T) {
	// On the VM, "front" is planned at 10 and waits for "parent"; "later" is ready from the start.
	for _, c := range []struct {
		name string
		// parent is the true seconds of a task planned to take 10.
		parent, vmCores, laterStart, laterLength float64
		want                                     float64
	}{
		{"estimates hold, so an idle core stays idle", 10, 2, 12, 1, 10},
		{"with room for both, it goes at its planned start", 100, 2, 12, 5, 12},
		{"on the only core, it first waits as long as it would run", 100, 1, 12, 5, 17},
		{"a long task does not take the core from one that is a little late", 15, 1, 12, 50, 17},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newFixture()
				s.platform.Site("vm1").Cores = c.vmCores
				s.task("parent", "laptop", 0, 10, "", "")
				s.task("front", "vm1", 10, 12, "", "").After = []string{"parent"}
				s.task("later", "vm1", c.laterStart, c.laterStart+c.laterLength, "", "")
				w := s.world(t)
				w.seconds["parent"] = c.parent
				w.follow(t.Context(), t, options{})
				if got := w.started["later"]; !near(got, c.want) {
					t.Errorf("later started at %g, want %g", got, c.want)
				}
				if got := w.started["front"]; !near(got, c.parent) {
					t.Errorf("front started at %g, want %g", got, c.parent)
				}
			})
		})
	}
}

func TestARunAheadOfItsPlanStillFindsOverdueTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		s.task("quick", "laptop", 0, 500, "", "")
		s.task("slow", "laptop", 500, 501, "", "")
		s.task("front", "vm1", 501, 502, "", "").After = []string{"slow"}
		s.task("later", "vm1", 502, 503, "", "")
		w := s.world(t)
		w.seconds["quick"], w.seconds["slow"] = 1, 100
		w.follow(t.Context(), t, options{})
		if got := w.started["later"]; !near(got, 3) {
			t.Errorf("later started at %g, want 3", got)
		}
	})
}

func TestAChildListedAndTimedBeforeItsParentDoesNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		s.task("child", "laptop", 0, 0, "b", "c")
		s.task("parent", "laptop", 1e-7, 1e-7, "", "a")
		s.task("middle", "vm1", 0, 0, "a", "b")
		s.hop("b", "vm1", "laptop", 0, 0)
		s.hop("a", "laptop", "vm1", 0, 0)
		if got := s.world(t).follow(t.Context(), t, options{}); got.Status != engine.StatusDone {
			t.Errorf("the run ended as %s: %v", got.Status, got.Failures)
		}
	})
}

// uploads plans n files of the given size from the device to two VMs, width at a time, a second each.
func uploads(n, width int, bytes float64) *fixture {
	s := newFixture()
	s.platform.Site("laptop").Up = 1e6 * float64(width)
	for i := range n {
		name := fmt.Sprint("f", i)
		vm := fmt.Sprint("vm", 1+i%2)
		start := float64(i / width)
		s.size(name, bytes)
		s.hop(name, "laptop", vm, start, start+1)
		s.task(fmt.Sprint("t", i), vm, start+1, start+1.5, name, "")
	}
	return s
}

func TestLargeFilesGoAsManyAtOnceAsPlanned(t *testing.T) {
	for _, width := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			s := uploads(12, width, 1e6)
			w := s.world(t)
			outcome := w.follow(t.Context(), t, options{})
			for _, a := range outcome.Hops {
				moving := 0
				for _, b := range outcome.Hops {
					if b.Start <= a.Start && a.Start < b.Finish {
						moving++
					}
				}
				if moving > width+2 || a.Start >= 3 && moving > width {
					t.Errorf("width %d: %d hops at once at %g", width, moving, a.Start)
				}
			}
			if w.started["t0"] > w.movedAt[hop{"f11", "laptop", "vm2"}] {
				t.Errorf("width %d: computing did not overlap the transfers", width)
			}
		})
	}
}

func TestSmallFilesShareRoundTrips(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := uploads(64, 1, 100).world(t)
		w.follow(t.Context(), t, options{})
		for h, at := range w.movedAt {
			if at > 1 {
				t.Errorf("%v started at %g, want two rounds in all", h, at)
			}
		}
	})
}

func TestAnEarlyHopDoesNotHoldBackOnePlannedBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		s.size("urgent", 1e6)
		s.size("bulk", 1e8)
		s.task("make", "laptop", 0, 1, "", "urgent")
		s.task("use", "vm1", 102, 103, "urgent bulk", "")
		s.hop("urgent", "laptop", "vm1", 1, 2)
		s.hop("bulk", "laptop", "vm1", 2, 102)
		w := s.world(t)
		w.seconds["make"] = 50
		w.follow(t.Context(), t, options{})
		bulk := w.movedAt[hop{"bulk", "laptop", "vm1"}]
		urgent := w.movedAt[hop{"urgent", "laptop", "vm1"}]
		if bulk > 26 || urgent != 50 {
			t.Errorf("bulk left at %g and urgent at %g, want 25 and 50", bulk, urgent)
		}
	})
}

func TestSitesStartTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		for _, vm := range []string{"vm1", "vm2"} {
			s.platform.Site(vm).Boot = 30
			s.task("on-"+vm, vm, 30, 31, "", "")
		}
		s.task("here", "laptop", 0, 1, "", "")
		w := s.world(t)
		if got := w.follow(t.Context(), t, options{}); got.Actual.Time != 31 || w.started["here"] != 0 {
			t.Errorf("the run took %g and the device began at %g, want 31 and 0", got.Actual.Time, w.started["here"])
		}
		if w.up["fn"] || w.up["bucket"] {
			t.Error("a site that the plan does not use was started")
		}
	})
}

func TestTimeLeftFollowsThePace(t *testing.T) {
	for _, slowdown := range []float64{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture()
			for i := range 100 {
				s.task(fmt.Sprint(i), "laptop", float64(i), float64(i+1), "", "").Kind = "alike"
			}
			w := s.world(t)
			for id := range w.seconds {
				w.seconds[id] *= slowdown
			}
			w.keepSnapshots = true
			total := w.follow(t.Context(), t, options{}).Actual.Time
			half := w.snapshots[len(w.snapshots)/2]
			last := w.snapshots[len(w.snapshots)-1]
			if want := total - half.Elapsed; math.Abs(half.Left-want) > 0.05*want {
				t.Errorf("slowdown %g: halfway, %g s are said to be left, want %g", slowdown, half.Left, want)
			}
			if first := w.snapshots[0]; !first.Guessing || first.Left != 0 {
				t.Errorf("before any task has been timed, the snapshot is %+v", first)
			}
			if last.Left != 0 || last.Sites[0].Done != 100 {
				t.Errorf("slowdown %g: the last snapshot is %+v", slowdown, last)
			}
		})
	}
}

func TestALargeHopWaitsAMomentForTheOneBeforeIt(t *testing.T) {
	for late, want := range map[float64]float64{1: 21, 100: 5} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture()
			s.platform.Sites[0].Up = 1e6
			s.size("first", 20e6)
			s.size("second", 20e6)
			s.hop("first", "laptop", "vm1", 0, 20)
			s.hop("second", "laptop", "vm2", 19.9, 39.9) // its latency lies beside the first
			s.task("a", "vm1", 20, 21, "first", "")
			s.task("b", "vm2", 40, 41, "second", "")
			w := s.world(t)
			w.seconds["vm1"] = late
			w.follow(t.Context(), t, options{})
			if got := w.movedAt[hop{"second", "laptop", "vm2"}]; math.Abs(got-want) > 0.2 {
				t.Errorf("with vm1 %g s late, the second hop began at %g, want %g", late, got, want)
			}
		})
	}
}
