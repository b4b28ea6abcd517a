package gnn_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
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

// The first release gave these origins to checkpoints of 'train --from FILE'.
func TestModelsOfVersion1GiveTheOriginsThatTheyDid(t *testing.T) {
	for file, want := range map[string]string{
		"general.json": "db05c79003f683b2",
		"paper.json":   "bd259d43cd5fa70b",
	} {
		m, err := gnn.Read("testdata/version1/" + file)
		if err != nil {
			t.Fatal(err)
		}
		origin := func() string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, m))) }
		if got := origin(); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
		for i, weight := range m.Weights {
			if weight == 0 {
				m.Weights[i] = 1
			}
		}
		if origin() == want {
			t.Errorf("%s: the weights that version 1 lacks leave the origin as it was", file)
		}
	}
}
