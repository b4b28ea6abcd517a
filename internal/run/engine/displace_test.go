package engine_test

import (
	"testing"
	"testing/synctest"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// barriers each keep the task "hungry" off the function, which is the only other site.
var barriers = map[string]func(s *fixture, hungry *workflow.Task){
	"private":       func(_ *fixture, t *workflow.Task) { t.Private = true },
	"private input": func(s *fixture, _ *workflow.Task) { s.workflow.Files[0].Private = true },
	"private tool": func(s *fixture, t *workflow.Task) {
		t.Inputs = nil
		t.Command.Tools = []string{"raw"}
		s.workflow.Files[0].Private = true
	},
	"where": func(_ *fixture, t *workflow.Task) { t.Where = []string{"laptop"} },
	"lacks": func(s *fixture, t *workflow.Task) {
		t.Command.Needs, s.platform.Site("fn").Lacks = []string{"bwa"}, []string{"bwa"}
	},
	"disk":            func(s *fixture, _ *workflow.Task) { s.platform.Site("fn").Disk = 1 },
	"timeout":         func(s *fixture, _ *workflow.Task) { s.platform.Site("fn").Timeout = 0.1 },
	"a running twin":  func(_ *fixture, t *workflow.Task) { t.SameSiteAs = "other" },
	"a finished twin": func(_ *fixture, t *workflow.Task) { t.SameSiteAs = "early" },
	"a waiting twin": func(s *fixture, t *workflow.Task) {
		t.SameSiteAs = "late"
		s.task("late", "laptop", 5, 6, "", "").Private = true
	},
}

func hungryWorld(t *testing.T, kind failure.Kind, barrier func(*fixture, *workflow.Task)) *world {
	s := newFixture()
	s.platform.Sites = []platform.Site{s.platform.Sites[0], s.platform.Sites[3], s.platform.Sites[4]}
	s.platform.Sites[0].Cores, s.platform.Sites[0].Memory, s.platform.Sites[1].Memory = 2, 2e9, 4e9
	s.size("raw", 100)
	s.task("early", "laptop", 0, 1, "", "")
	s.task("other", "laptop", 0, 5, "raw", "")
	hungry := s.task("hungry", "laptop", 1, 2, "raw", "")
	hungry.Runtime = new(1.0)
	barrier(s, hungry)
	w := s.world(t)
	w.failures["hungry"] = []failure.Kind{kind}
	return w
}

func TestOutOfMemoryIsTriedAloneIfTheLargerSiteIsBarred(t *testing.T) {
	for name, barrier := range barriers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := hungryWorld(t, failure.Memory, barrier)
				o := w.follow(t.Context(), t, options{})
				if o.Status != engine.StatusDone || w.ranOn["hungry"] != "laptop" || w.company["hungry"] != 0 {
					t.Errorf("it last ran on %s beside %d: %v", w.ranOn["hungry"], w.company["hungry"], o.Failures)
				}
			})
		})
	}
}

func TestATaskIsMovedOnlyWhereItMayRun(t *testing.T) {
	for _, kind := range []failure.Kind{failure.Unfit, failure.Overtime} {
		for name, barrier := range barriers {
			synctest.Test(t, func(t *testing.T) {
				w := hungryWorld(t, kind, barrier)
				o := w.follow(t.Context(), t, options{})
				if len(o.Failures) != 1 || failure.KindOf(o.Failures[0]) != kind || len(w.notices) > 0 {
					t.Errorf("%s, %s: it failed with %v, and said %q", kind, name, o.Failures, w.notices)
				}
			})
		}
		synctest.Test(t, func(t *testing.T) {
			w := hungryWorld(t, kind, func(*fixture, *workflow.Task) {})
			if o := w.follow(t.Context(), t, options{}); o.Status != engine.StatusDone || w.ranOn["hungry"] != "fn" {
				t.Errorf("%s with no barrier: it last ran on %s: %v", kind, w.ranOn["hungry"], o.Failures)
			}
		})
	}
}
