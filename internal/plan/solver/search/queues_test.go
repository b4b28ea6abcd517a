package search_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/bound"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// bottleneck has, for each sample, a short task that needs a resource between two that do not, and a long task
// that stands alone. The long ones would take all the cores first if only paths counted.
func bottleneck(samples int, resource string) *workflow.Workflow {
	rng := rand.New(rand.NewPCG(1, 1))
	about := func(seconds float64) *float64 { return new(seconds * (0.5 + rng.Float64())) }
	w := &workflow.Workflow{}
	for i := range samples {
		id := func(step string) string { return fmt.Sprint(step, i) }
		w.Tasks = append(w.Tasks,
			workflow.Task{ID: id("alone"), Kind: "alone", Runtime: about(200)},
			workflow.Task{ID: id("before"), Kind: "before", Runtime: about(20)},
			workflow.Task{
				ID: id("scarce"), Kind: "scarce", Runtime: about(50), After: []string{id("before")},
				Resources: []workflow.Resource{{Name: resource, Amount: 1}},
			},
			workflow.Task{ID: id("after"), Kind: "after", Runtime: about(20), After: []string{id("scarce")}},
		)
	}
	return w
}

func TestAScarceResourceIsKeptBusyBesideOtherWork(t *testing.T) {
	gpus := platform.Identical(2)
	licences := platform.Identical(2)
	for _, on := range []*platform.Platform{gpus, licences} {
		on.Sites[0].Cores = 8
		on.Sites[1].Cores = 8
	}
	gpus.Sites[0].Resources = []platform.Supply{{Name: platform.GPU, Amount: 2}}
	licences.Resources = []platform.Supply{{Name: "licence", Amount: 2}}
	for resource, on := range map[string]*platform.Platform{platform.GPU: gpus, "licence": licences} {
		// The larger is too large for the evaluator to remember old gaps.
		for _, samples := range []int{50, 1500} {
			g, err := bottleneck(samples, resource).Graph()
			if err != nil {
				t.Fatal(err)
			}
			p, err := model.Compile(g, on, schedule.Goal{})
			if err != nil {
				t.Fatal(err)
			}
			got := solved(t, p, schedule.Goal{Weights: schedule.Figures{Time: 1}})
			if least := bound.New(p).Shortest(); got.Time > 1.05*least {
				t.Errorf("%d samples with a %s take %g s, and the bound is %g s", samples, resource, got.Time, least)
			}
		}
	}
}
