package solver_test

import (
	"math"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func bagWith(runtimes ...float64) *workflow.Workflow {
	w := &workflow.Workflow{}
	for i, runtime := range runtimes {
		w.Tasks = append(w.Tasks, workflow.Task{ID: string(rune('a' + i)), Runtime: &runtime})
	}
	return w
}

func TestPopulationsAndThePolicyPlanDegenerateProblems(t *testing.T) {
	check := func(label string, w *workflow.Workflow, on *platform.Platform) {
		g, err := w.Graph()
		if err != nil {
			t.Fatal(err)
		}
		for _, goal := range []schedule.Goal{
			{},
			{Weights: schedule.Figures{Time: 1}},
			{Weights: schedule.Figures{Cost: 1}},
		} {
			p, err := model.Compile(g, on, goal)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range solver.Names() {
				if family := solver.FamilyOf(name); family != solver.Population && family != solver.Learned {
					continue
				}
				t.Run(label+"/"+name, func(t *testing.T) {
					if _, score := checked(t.Context(), t, name, p, 1); math.IsNaN(score.Objective) {
						t.Errorf("for %+v the score is %+v", goal, score)
					}
				})
			}
		}
	}
	check("one task", bagWith(1), platform.Identical(3))
	check("one site", bagWith(1, 2, 3), platform.Identical(1))
	check("one option", bagWith(0), platform.Identical(1))
	check("no runtimes", bagWith(0, 0, 0), platform.Identical(3))
	check("runtimes far apart", bagWith(0, 1e-9, 1, 1e9), platform.Identical(3))
	for seed := range uint64(8) {
		w, on := random.Any(seed, 8)
		for i := range w.Tasks {
			w.Tasks[i].Runtime = new(0.0)
		}
		check("a workflow with no runtimes", w, on)
	}
}
