package search_test

import (
	"context"
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

func generated(
	t *testing.T, shape string, opts generate.Options, on *platform.Platform, goal schedule.Goal,
) *model.Problem {
	t.Helper()
	w, err := generate.Workflow(shape, opts)
	if err != nil {
		t.Fatal(err)
	}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, on, goal)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// solved scores what the search finds with a small effort, once the checker has passed it.
func solved(t *testing.T, p *model.Problem, goal schedule.Goal) model.Score {
	t.Helper()
	p, err := p.WithGoal(goal)
	if err != nil {
		t.Fatal(err)
	}
	e := model.NewEvaluator(p)
	plan := e.Plan(search.Solve(t.Context(), p, search.Options{Seed: 1, Effort: 0.02}))
	if e.Score().Feasible() {
		if _, err := checker.Check(p.Graph, p.Platform, plan); err != nil {
			t.Fatal(err)
		}
	}
	return e.Score()
}

func TestALimitThatThePreferredPlanMeetsIsMet(t *testing.T) {
	for seed := range uint64(40) {
		p := random.Compiled(t, seed, 60)
		for _, name := range []string{"time", "energy", "cost", "balanced"} {
			weights, _ := schedule.Prefer(name)
			seen := solved(t, p, schedule.Goal{Weights: weights})
			limits := map[string]schedule.Limits{
				"time": {Deadline: &seen.Time}, "energy": {EnergyCap: &seen.Energy}, "cost": {Budget: &seen.Cost},
				"balanced": {Deadline: &seen.Time, EnergyCap: &seen.Energy, Budget: &seen.Cost},
			}[name]
			if got := solved(t, p, schedule.Goal{Limits: limits}); !got.Feasible() {
				t.Errorf("seed %d: preferring %s gives %+v, and the same as a limit only %+v",
					seed, name, seen.Figures, got.Figures)
			}
		}
	}
}

func TestABagPaysForNoMoreSpeedThanItsDeadlineNeeds(t *testing.T) {
	on := platform.Identical(2)
	on.Sites[1].Price.PerCoreHour = 3600
	p := generated(t, "bag", generate.Options{Tasks: 60, Runtime: 10}, on, schedule.Balanced())
	all := 0.0
	for task := range int32(p.Tasks()) {
		all += p.OptionsOf(task)[0].Seconds
	}
	// The free machine can do four fifths, and the rest costs 1 a second.
	got := solved(t, p, schedule.Goal{Limits: schedule.Limits{Deadline: new(0.8 * all)}})
	if !got.Feasible() || got.Cost > 0.21*all {
		t.Errorf("%+v, want a cost near %g", got, 0.2*all)
	}
}

func TestManyMachinesAreNoWorseThanOne(t *testing.T) {
	opts := generate.Options{Tasks: 100, Runtime: 10, Size: 1e6}
	p := generated(t, "layered", opts, platform.Identical(200), schedule.Balanced())
	if got := solved(t, p, schedule.Balanced()); got.Time > p.Reference.Time*(1+1e-9) {
		t.Errorf("the plan takes %g s, and one machine %g s", got.Time, p.Reference.Time)
	}
}

func TestAVeryLargeGraphGetsOneTunedPlanOnAnyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	on := platform.Identical(3)
	on.Sites[0].Price.PerHour, on.Sites[1].Price.PerHour, on.Sites[2].Price.PerHour = 1, 1, 30
	p := generated(t, "montage", generate.Options{Tasks: 12_000, Runtime: 10}, on, schedule.Balanced())
	solve := func(cores int) *model.Solution {
		runtime.GOMAXPROCS(cores)
		return search.Solve(t.Context(), p, search.Options{Seed: 1, Effort: 0.05})
	}
	s, e := solve(1), model.NewEvaluator(p)
	if !reflect.DeepEqual(s, solve(5)) {
		t.Error("5 cores give another plan than 1")
	}
	if tuned, heft := e.Evaluate(s), e.Evaluate(list.HEFT(e)); tuned.Objective > 0.9*heft.Objective {
		t.Errorf("the search reaches %g and HEFT %g", tuned.Objective, heft.Objective)
	}
}

// So little effort is what a million tasks get by default.
func TestTheLargestGraphsEndAtTheBoundOrNoWorseThanAListSolver(t *testing.T) {
	on := platform.Identical(3)
	on.Sites[0].Price.PerHour, on.Sites[1].Price.PerHour, on.Sites[2].Price.PerHour = 1, 1, 30
	p := generated(t, "layered", generate.Options{Tasks: 12_000, Runtime: 10, Size: 1}, on, schedule.Balanced())
	e := model.NewEvaluator(p)
	solve := func(floor float64) float64 {
		opts := search.Options{Seed: 1, Evaluations: 40, Floor: func() float64 { return floor }}
		return e.Evaluate(search.Solve(t.Context(), p, opts)).Objective
	}
	heft := e.Evaluate(list.HEFT(e)).Objective
	greedy := e.Evaluate(list.Greedy(e, p.Goal.Weights)).Objective
	first := solve(heft)
	if first > heft {
		t.Errorf("the first plans reach %g, and HEFT %g", first, heft)
	}
	if last := solve(0); last >= first || last > greedy {
		t.Errorf("with no floor the search ends at %g, its first plans at %g and greedy at %g", last, first, greedy)
	}
}

func TestAnInterruptedSearchOfTheLargestGraphsEndsWithItsFirstPlans(t *testing.T) {
	// Files are so slow to move that a later pass, which keeps to one site, would win.
	on := platform.Identical(3)
	for i := range on.Sites {
		on.Sites[i].Up = 1
	}
	p := generated(t, "layered", generate.Options{Tasks: 12_000, Runtime: 10, Size: 1e6}, on, schedule.Balanced())
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	solve := func(floor float64) *model.Solution {
		opts := search.Options{Seed: 1, Evaluations: 40, Floor: func() float64 { return floor }}
		return search.Solve(interrupted, p, opts)
	}
	first := solve(math.Inf(1))
	if !reflect.DeepEqual(solve(0), first) {
		t.Error("the search makes more passes after it is interrupted")
	}
}
