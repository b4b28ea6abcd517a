package drift_test

import (
	"math"
	"testing"

	"github.com/tierwise/tierwise/internal/run/engine/drift"
)

func TestBadNewsIsGatheredFromTheFirst(t *testing.T) {
	var v drift.Validity
	v.Invalidate(10)
	v.Invalidate(10.2)
	if !v.Invalid() || v.WaitIsOver(10.2) || !v.WaitIsOver(10.25) {
		t.Errorf("after news at 10 and 10.2: %+v", v)
	}
	v.InvalidateAtOnce()
	if !v.WaitIsOver(10) {
		t.Error("it still waits when no more news is expected")
	}
	v.Renew()
	if v.Invalid() {
		t.Error("the new plan is invalid")
	}
}

func TestWhatMakesAPlanStale(t *testing.T) {
	// A task of 10 s was to end at 100 s, in a plan of 300 s. So 5% of what is left is 10 s.
	for name, c := range map[string]struct {
		finish, seconds, overdue, deadline float64
		guessed, want                      bool
	}{
		"on time":              {100, 10, 0, 1000, false, false},
		"a little late":        {105, 15, 0, 1000, false, false},
		"very late":            {115, 25, 0, 1000, false, true},
		"very early":           {85, 10, 0, 1000, false, true},
		"another is overdue":   {100, 10, 15, 1000, false, true},
		"late for a deadline":  {105, 15, 0, 302, false, true},
		"a guess that is near": {102, 12, 0, 1000, true, false},
		"a guess that is off":  {105, 15, 0, 1000, true, true},
	} {
		var m drift.Monitor
		m.TaskEnded(drift.Timing{
			PlannedFinish: 100, Finish: c.finish, PlannedSeconds: 10, Seconds: c.seconds, Measured: !c.guessed,
		})
		at := drift.Position{Now: 100, PlanEnds: 300, Deadline: c.deadline, Overdue: c.overdue, Unstarted: 1}
		if got := m.Stale(at); got != c.want {
			t.Errorf("%s: Stale is %v", name, got)
		}
		allStarted := at
		allStarted.Unstarted = 0
		if m.Stale(allStarted) {
			t.Errorf("%s: it is stale with no task to move", name)
		}
		m.PlanChanged()
		at.Overdue = math.Inf(-1)
		if m.Stale(at) {
			t.Errorf("%s: the next plan is stale at once", name)
		}
	}
}

func TestSearchesAreSpacedOut(t *testing.T) {
	for found, next := range map[bool]float64{true: 20, false: 35} {
		var m drift.Monitor
		m.SearchBegan(10)
		if m.MaySearch(11) {
			t.Error("two searches may run at once")
		}
		m.SearchEnded(found, 12)
		if m.MaySearch(next-0.1) || !m.MaySearch(next) {
			t.Errorf("found %v: the next search is not allowed from %g s", found, next)
		}
	}
}

func TestThePaceIsDampedAtFirst(t *testing.T) {
	var p drift.Pace
	for i, want := range []float64{1, 2, 7.0 / 3} {
		if got := p.Factor(); math.Abs(got-want) > 1e-9 {
			t.Errorf("after %d tasks that took three times as long, the factor is %g, want %g", i, got, want)
		}
		p.Add(10, 30)
	}
}
