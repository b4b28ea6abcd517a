package gnn_test

import (
	"math"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/schedule"
)

// The first release wrote these models, and gave these objectives.
func TestModelsOfVersion1PlanAsTheyDid(t *testing.T) {
	const folder = "testdata/version1/"
	project, err := tierwise.Load(folder+"workflow.json", tierwise.LoadOptions{Platform: folder + "platform.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		file      string
		samples   int
		objective float64
	}{
		{"general.json", 1, 0.2375814826653202},
		{"general.json", 8, 0.23700194947666725},
		{"paper.json", 1, 0.6787846125929959},
		{"paper.json", 8, 0.5743267793536868},
	} {
		m, err := tierwise.ReadModel(folder + c.file)
		if err != nil {
			t.Fatal(err)
		}
		opts := tierwise.PlanOptions{Goal: schedule.Balanced(), Solver: "msr-gnn", Model: m, Samples: c.samples}
		plan, err := project.Plan(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(plan.Objective-c.objective) > 1e-12 {
			t.Errorf("%s with %d samples: got %v, want %v", c.file, c.samples, plan.Objective, c.objective)
		}
	}
}
