package tierwise_test

import (
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/remainder"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func TestARunningTaskKeepsItsLicenceInTheNextPlan(t *testing.T) {
	on := platform.Identical(2)
	on.Resources = []platform.Supply{{Name: "licence", Amount: 1}}
	needs := []workflow.Resource{{Name: "licence", Amount: 1}}
	w := &workflow.Workflow{Tasks: []workflow.Task{
		{ID: "waiting", Runtime: new(100.0), Resources: needs},
		{ID: "running", Runtime: new(100.0), Resources: needs},
	}}
	whole, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	resume := &schedule.Resume{
		Reasons: []schedule.Reason{{ID: "waiting"}, {ID: "running"}},
		Running: []schedule.Running{{ID: "running", Site: "m1", Cores: 1, Left: 30}},
	}
	rest, err := remainder.Of(whole, resume, nil)
	if err != nil {
		t.Fatal(err)
	}
	at := schedule.Midway{
		Rest: rest, Platform: on, Whole: whole, AllSites: on,
		Running: map[string]bool{"running": true},
	}
	plan, err := tierwise.Replanner(tierwise.PlanOptions{})(t.Context(), at)
	if err != nil {
		t.Fatal(err)
	}
	if last := plan.Tasks[1]; last.ID != "waiting" || last.Start != 30 {
		t.Errorf("the plan is %+v, and the waiting task should start at 30 s", plan.Tasks)
	}
}
