package search_test

import (
	"reflect"
	"runtime"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/schedule"
)

func TestSearchMatchesExhaustiveSearchOnTinyProblems(t *testing.T) {
	for seed := range uint64(120) {
		p := random.Compiled(t, seed, 4)
		// Every other problem has limits, set by a random plan so that some plan keeps to them.
		if own := model.NewEvaluator(p).Evaluate(random.Solution(p, seed)); seed%2 == 1 {
			var err error
			p, err = p.WithGoal(schedule.Goal{
				Weights: p.Goal.Weights,
				Limits:  schedule.Limits{Deadline: &own.Time, Budget: &own.Cost, EnergyCap: &own.Energy},
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		found := model.NewEvaluator(p).Evaluate(search.Solve(t.Context(), p, search.Options{Seed: seed}))
		if !found.Feasible() {
			t.Errorf("seed %d: no plan within the limits was found", seed)
		}
		random.EverySolution(p, func(other model.Score) {
			if other.Feasible() && other.Objective < found.Objective*(1-1e-9) {
				t.Errorf("seed %d: the search ends at %g and %g exists", seed, found.Objective, other.Objective)
				found = other
			}
		})
	}
}

func TestPlanDoesNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(8) {
		p := random.Compiled(t, seed, 80)
		var first *model.Solution
		for _, cores := range []int{1, 3, 16} {
			runtime.GOMAXPROCS(cores)
			if s := search.Solve(t.Context(), p, search.Options{Seed: 1, Effort: 0.01}); first == nil {
				first = s
			} else if !reflect.DeepEqual(first, s) {
				t.Errorf("seed %d: %d cores give another plan than 1", seed, cores)
			}
		}
	}
}
