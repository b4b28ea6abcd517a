package engine_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tierwise/tierwise/internal/run/ledger"
)

// diamond is raw → a on the device, then b on vm1 and c on vm2, then d on the device.
func diamond() *fixture {
	s := newFixture()
	s.task("A", "laptop", 0, 1, "raw", "a").Where = []string{"laptop"}
	s.task("B", "vm1", 1, 2, "a", "b").Where = []string{"vm1"}
	s.task("C", "vm2", 1, 2, "a side", "c").Command.Env = []string{"MODE"}
	s.task("D", "laptop", 2, 3, "b c", "d").Command.Tools = []string{"tool"}
	s.workflow.Tasks[2].Where = []string{"vm2"}
	s.workflow.Tasks[3].Where = []string{"laptop"}
	s.task("E", "laptop", 3, 4, "", "").After = []string{"B"}
	return s
}

func (w *world) ran() string {
	var ids []string
	for _, job := range w.jobs {
		ids = append(ids, job.Script)
	}
	w.jobs = nil
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func (w *world) reasons(t *testing.T, opts options) string {
	l, err := w.assess(opts)
	if err != nil {
		t.Fatal(err)
	}
	var reasons []string
	for i, task := range l.Tasks.All {
		if task.Left() {
			reasons = append(reasons, w.graph.Workflow.Tasks[i].ID+": "+task.Why)
		}
	}
	return strings.Join(reasons, "; ")
}

func TestWhatRunsAgain(t *testing.T) {
	forget := func(w *world, name string) { delete(w.disk, name); w.wipe("laptop") }
	for name, c := range map[string]struct {
		change       func(*world)
		opts         options
		reasons, ran string
	}{
		"nothing": {change: func(*world) {}},
		"an input": {
			change:  func(w *world) { w.versions["side"] = "2" },
			reasons: "C: its input side changed; D: it follows C", ran: "C D",
		},
		"an input, to no effect": {
			change:  func(w *world) { w.versions["raw"], w.ignoresInputs["A"] = "2", true },
			reasons: "A: its input raw changed; B: it follows A; C: it follows A; D: it follows B; E: it follows B",
			ran:     "A",
		},
		"a tool": {
			change:  func(w *world) { w.versions["tool"] = "2" },
			reasons: "D: its tool tool changed", ran: "D",
		},
		"the first": {change: func(w *world) { w.versions["raw"] = "2" }, ran: "A B C D E"},
		"a variable": {
			change:  func(*world) {},
			opts:    options{Options: ledger.Options{LookupEnv: func(string) (string, bool) { return "", true }}},
			reasons: "C: a variable in its env changed; D: it follows C", ran: "C",
		},
		"force": {change: func(*world) {}, opts: options{force: []string{"B"}}, ran: "B"},
		"a result is deleted": {
			change:  func(w *world) { forget(w, "d") },
			reasons: "D: its output d is gone", ran: "D",
		},
		"an unneeded file":      {change: func(w *world) { forget(w, "a"); w.wipe("vm1") }},
		"files that are needed": {change: func(w *world) { forget(w, "d"); w.wipe("vm1") }, ran: "B D"},
		"a chain of lost files": {
			change: func(w *world) {
				forget(w, "a")
				forget(w, "d")
				w.wipe("vm1")
				w.wipe("vm2")
			},
			ran: "A B C D",
		},
		"a remake that differs": {
			change: func(w *world) {
				forget(w, "a")
				w.wipe("vm1")
				w.wipe("vm2")
				w.erratic["A"], w.versions["side"] = true, "2"
			},
			ran: "A B C D E",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := diamond().world(t)
				w.follow(t.Context(), t, options{})
				w.ran()
				c.change(w)
				if c.reasons != "" {
					if got := w.reasons(t, c.opts); got != c.reasons {
						t.Errorf("the reasons are %q, want %q", got, c.reasons)
					}
				}
				outcome := w.again(t, c.opts)
				if got := w.ran(); got != c.ran || outcome.Failures != nil {
					t.Errorf("ran %q with the failures %v, want %q", got, outcome.Failures, c.ran)
				}
				for _, task := range outcome.Tasks {
					if cached := task.State == "cached"; cached == strings.Contains(c.ran, task.ID) {
						t.Errorf("%s is reported as %s", task.ID, task.State)
					}
				}
				c.opts.force = nil
				if left := w.reasons(t, c.opts); left != "" || w.disk["d"].Hash == "" {
					t.Errorf("afterwards the result is %q, and these are left: %s", w.disk["d"].Hash, left)
				}
			})
		})
	}
}

func TestALostResultIsFetchedAndNotMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := chain().world(t)
		w.follow(t.Context(), t, options{})
		w.ran()
		delete(w.disk, "c")
		w.wipe("laptop")
		w.again(t, options{})
		if w.ran() != "" || w.disk["c"].Hash != "c" {
			t.Errorf("the result is %q", w.disk["c"].Hash)
		}
	})
}

func TestAnOutputWhoseNewVersionStaysElsewhereIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := diamond()
		w := s.world(t)
		w.follow(t.Context(), t, options{})
		s.workflow.Tasks[0].Where, w.versions["raw"] = []string{"vm1"}, "2"
		w.again(t, options{})
		if w.disk["a"].Hash != "" {
			t.Errorf("a still holds %q", w.disk["a"].Hash)
		}
	})
}

func TestASavedPlanSkipsWhatIsUpToDate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := diamond().world(t)
		w.follow(t.Context(), t, options{})
		w.ran()
		w.versions["side"], w.moves = "2", nil
		w.follow(t.Context(), t, options{})
		if got := w.ran(); got != "C D" || len(w.moves) != 2 {
			t.Errorf("ran %q with the hops %v", got, w.moves)
		}
	})
}

func TestWhatARemakeOutdatesIsNotCurrentAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := diamond()
		s.task("F", "vm2", 0, 0.5, "other", "f").Where = []string{"vm2"}
		w := s.world(t)
		w.follow(t.Context(), t, options{})
		delete(w.disk, "a")
		w.wipe("laptop")
		w.wipe("vm1")
		w.wipe("vm2")
		w.erratic["A"], w.versions["side"], w.versions["other"], w.failures["F"] = true, "2", "2", own(1)
		outcome := w.again(t, options{})
		if a, e := outcome.Tasks[0], outcome.Tasks[4]; a.State != "done" || e.State != "skipped" {
			t.Errorf("A is %s, and E, which it outdates, is %s", a.State, e.State)
		}
	})
}

func TestAnInputThatIsReadAgainAndDiffersOutdatesItsReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		s.task("A", "laptop", 0, 1, "raw", "").Where = []string{"laptop"}
		s.task("B", "laptop", 1, 2, "", "b").Where = []string{"laptop"}
		s.task("wait", "vm2", 0, 3, "", "").Where = []string{"vm2"}
		s.task("C", "laptop", 3, 4, "b", "c").After = []string{"wait"}
		s.task("D", "laptop", 4, 5, "c raw", "d").Where = []string{"laptop"}
		w := s.world(t)
		// The loss of b has the device asked about all that it holds, and so raw read again.
		time.AfterFunc(2500*time.Millisecond, func() {
			w.wipe("laptop")
			w.mu.Lock()
			defer w.mu.Unlock()
			w.versions["raw"] = "2"
			delete(w.disk, "b")
		})
		outcome := w.follow(t.Context(), t, options{})
		if left := w.reasons(t, options{}); outcome.Status != "done" || left != "" {
			t.Errorf("the run ended as %s with %v, and left: %s", outcome.Status, outcome.Failures, left)
		}
	})
}
