package engine_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func states(o *engine.Outcome) string {
	var words []string
	for _, t := range o.Tasks {
		words = append(words, t.ID+":"+string(t.State))
	}
	return strings.Join(words, " ")
}

func own(times int) []failure.Kind { return slices.Repeat([]failure.Kind{failure.Own}, times) }

// chain passes a file from the device through a VM and a function, and back.
func chain() *fixture {
	s := newFixture()
	s.task("first", "laptop", 0, 1, "raw", "a")
	s.hop("a", "laptop", "vm1", 1, 2)
	s.task("second", "vm1", 2, 3, "a", "b b2")
	s.hop("b", "vm1", "bucket", 3, 4)
	s.hop("b2", "vm1", "bucket", 3, 4)
	s.task("third", "fn", 4, 5, "b b2", "c")
	s.hop("c", "bucket", "laptop", 5, 6)
	return s
}

func TestWhatIsPublished(t *testing.T) {
	for keepAll, want := range map[bool][]string{false: {"a", "c"}, true: {"a", "b", "b2", "c"}} {
		synctest.Test(t, func(t *testing.T) {
			w := chain().world(t)
			outcome := w.follow(t.Context(), t, options{Options: ledger.Options{KeepAll: keepAll}})
			if !slices.Equal(w.published, want) || !slices.Equal(outcome.Published, want) {
				t.Errorf("keep all %v: published %v, reported %v, want %v",
					keepAll, w.published, outcome.Published, want)
			}
			if fetched := slices.Contains(w.moves, hop{"b", "vm1", "laptop"}); fetched != keepAll {
				t.Errorf("keep all %v: the hops are %v", keepAll, w.moves)
			}
		})
	}
}

func TestARelayIsSaidOnceAndPricedAsTwoHops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := chain().world(t)
		w.relay = true
		outcome := w.follow(t.Context(), t, options{})
		if len(w.notices) != 1 || !strings.Contains(w.notices[0], "vm1 and bucket") {
			t.Errorf("the notices are %q", w.notices)
		}
		if len(outcome.Hops) != 6 {
			t.Errorf("the measured hops are %v, want 6", outcome.Hops)
		}
	})
}

func TestJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		for i, id := range []string{"one", "two"} {
			s.task(id, "fn", float64(i), float64(i+1), "/data/in", "").Command = &workflow.Command{
				Script: id, Tools: []string{"tool.sh", "/data/in", "tool.sh"}, Needs: []string{"awk"},
				Lists: []workflow.List{{Path: "names", Names: []string{"x", "y z"}}},
				Env:   []string{"SET", "UNSET"}, Timeout: time.Minute,
			}
		}
		s.hop("/data/in", "laptop", "bucket", 0, 0)
		w := s.world(t)
		lookup := func(name string) (string, bool) { return "secret", name == "SET" }
		w.follow(t.Context(), t, options{Options: ledger.Options{LookupEnv: lookup}})
		want := worker.Job{
			Name: w.jobs[0].Name, Run: strings.TrimSuffix(w.jobs[0].Name, "-1"), Task: "one", Step: "one",
			Script: "one", Needs: []string{"awk"}, Cores: 1,
			Timeout: time.Minute, Expected: time.Second,
			Inputs: []worker.File{
				{Path: new(workflow.Workflow).StagedPath("/data/in"), Content: w.content("/data/in", "")},
				{Path: "tool.sh", Content: w.content("tool.sh", "")},
			},
			Texts: []worker.Text{{Path: "names", Body: []byte("x\ny z\n")}},
			Env:   []worker.Variable{{Name: "SET", Value: "secret"}},
		}
		if !reflect.DeepEqual(w.jobs[0], want) {
			t.Errorf("the job is\n%+v, want\n%+v", w.jobs[0], want)
		}
		if len(w.moves) != 2 || !slices.Contains(w.moves, hop{"tool.sh", "laptop", "bucket"}) {
			t.Errorf("the hops are %v, want the input and the tool once each", w.moves)
		}
	})
}

func TestRetries(t *testing.T) {
	for failures, want := range map[int]engine.Status{2: engine.StatusDone, 3: engine.StatusFailed} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture()
			s.task("flaky", "laptop", 0, 1, "", "out").Command.Retries = 2
			w := s.world(t)
			w.failures["flaky"] = own(failures)
			outcome := w.follow(t.Context(), t, options{})
			names := map[string]bool{}
			for _, job := range w.jobs {
				names[job.Name] = true
			}
			ranThrice := len(w.jobs) == 3 && len(names) == 3
			reportedThrice := outcome.Tasks[0].Attempts == 3 && len(outcome.Placements) == 3
			if outcome.Status != want || !ranThrice || !reportedThrice || outcome.Actual.Time < 4 {
				t.Errorf("%d failures: %s after the jobs %v, want %s after 3, with pauses",
					failures, outcome.Status, names, want)
			}
		})
	}
}

func TestAFailureStartsNothingNewAndLetsTasksEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture()
		s.task("bad", "vm1", 0, 1, "", "partial")
		s.task("long", "laptop", 0, 5, "", "kept")
		s.task("next", "laptop", 5, 6, "", "never")
		s.task("fed", "vm2", 100, 101, "bulk", "")
		s.hop("bulk", "laptop", "vm2", 0, 100)
		s.hop("partial", "vm1", "laptop", 1, 2)
		w := s.world(t)
		w.failures["bad"] = own(1)
		outcome := w.follow(t.Context(), t, options{})
		const wantStates = "bad:failed long:done next:skipped fed:skipped"
		if got, want := states(outcome), wantStates; got != want || outcome.Status != engine.StatusFailed {
			t.Errorf("the run ended as %s with %s, want %s", outcome.Status, got, want)
		}
		want := []error{failure.As(failure.Own, &engine.TaskError{
			ID: "bad", Site: "vm1", Script: "bad", Attempts: 1, Cause: "exit status 3", Exit: 3, Tail: "oops\n",
		})}
		if !reflect.DeepEqual(outcome.Failures, want) {
			t.Errorf("the failures are %v", outcome.Failures)
		}
		if !slices.Equal(w.published, []string{"kept"}) || outcome.Actual.Time != 5 {
			t.Errorf("published %v after %g s, want kept alone, with no wait for the needless hop",
				w.published, outcome.Actual.Time)
		}
	})
}

func TestASiteThatCannotStartFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := chain().world(t)
		refused := errors.New("connection refused")
		w.broken["vm1"], w.seconds["vm1"] = refused, 0.5
		outcome := w.follow(t.Context(), t, options{})
		if len(outcome.Failures) != 1 || !errors.Is(outcome.Failures[0], refused) {
			t.Errorf("the failures are %v", outcome.Failures)
		}
		if got, want := states(outcome), "first:done second:skipped third:skipped"; got != want {
			t.Errorf("the tasks are %s, want %s", got, want)
		}
	})
}

func TestAnInterruptCancelsRunningTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		outcome := chain().world(t).follow(ctx, t, options{})
		if outcome.Status != engine.StatusInterrupted || outcome.Actual.Time != 2.5 || len(outcome.Failures) > 0 {
			t.Errorf("the run ended as %s at %g with %v", outcome.Status, outcome.Actual.Time, outcome.Failures)
		}
		if got, want := states(outcome), "first:done second:skipped third:skipped"; got != want {
			t.Errorf("the tasks are %s, want %s", got, want)
		}
	})
}

func TestPrepareRefuses(t *testing.T) {
	for want, spoil := range map[string]func(*fixture){
		`site "vm1": the plan uses this site, but nothing says how to reach it`: func(s *fixture) {
			s.platform.Site("vm1").Reach = platform.Reach{}
		},
		`site "bucket": the plan uses this site`: func(s *fixture) {
			s.platform.Site("bucket").Reach = platform.Reach{}
		},
		"add one with kind: device": func(s *fixture) {
			s.platform.Sites = s.platform.Sites[1:]
		},
		`cannot find "raw" on "vm1"`: func(s *fixture) {
			s.workflow.Files = []workflow.File{{Name: "raw", At: []string{"vm1"}}}
		},
		`task "second": it has no command`: func(s *fixture) {
			s.workflow.Tasks[1].Command = nil
		},
		`leaves out task "second"`: func(s *fixture) {
			s.plan.Tasks[1].ID = "first"
		},
		`task "first": it and 1 more have no command`: func(s *fixture) {
			s.workflow.Tasks[0].Command, s.workflow.Tasks[2].Command = nil, nil
		},
		`"raw" is private`: func(s *fixture) {
			s.workflow.Tasks[0].Private = true
			s.workflow.Tasks[2].Command.Tools = []string{"raw"}
		},
	} {
		s := chain()
		spoil(s)
		w := s.world(t)
		err := engine.CheckInputs(w.graph, w.platform)
		if err == nil {
			_, err = w.prepare(options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAVMIsReleasedAfterItsLastHop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := chain()
		s.platform.Site("vm1").Stop, s.platform.Site("vm2").Stop = "off", "off"
		w := s.world(t)
		w.follow(t.Context(), t, options{})
		if want := map[string]float64{"vm1": 4}; !reflect.DeepEqual(w.released, want) {
			t.Errorf("released %v, want %v", w.released, want)
		}
	})
}
