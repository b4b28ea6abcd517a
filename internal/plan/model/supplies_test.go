package model_test

import (
	"fmt"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func TestCallsShareThePlatformsResourcesButNotTheirFunctions(t *testing.T) {
	fn := platform.NewSite("fn", platform.Function)
	fn.ColdStart = 1
	fn.Resources = []platform.Supply{{Name: platform.GPU, Amount: 1}}
	on := &platform.Platform{
		Sites:     []platform.Site{fn, platform.NewSite("bucket", platform.Store)},
		Resources: []platform.Supply{{Name: "licence", Amount: 2}},
	}
	for resource, want := range map[string]float64{platform.GPU: 10, "licence": 30} {
		w := &workflow.Workflow{}
		for i := range 6 {
			needs := []workflow.Resource{{Name: resource, Amount: 1}}
			w.Tasks = append(w.Tasks, workflow.Task{ID: fmt.Sprint(i), Runtime: new(9.0), Resources: needs})
		}
		g, err := w.Graph()
		if err != nil {
			t.Fatal(err)
		}
		p, err := model.Compile(g, on, schedule.Goal{})
		if err != nil {
			t.Fatal(err)
		}
		e := model.NewEvaluator(p)
		if got := e.Evaluate(list.HEFT(e)).Time; got != want {
			t.Errorf("six calls with a %s take %g s, want %g s", resource, got, want)
		}
	}
}
