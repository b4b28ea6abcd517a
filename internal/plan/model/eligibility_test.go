package model_test

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func TestEligibilityNamesTheSitesThatHaveOptions(t *testing.T) {
	for seed := range uint64(300) {
		p := random.Compiled(t, seed, 10)
		eligibility := model.NewEligibility(p.Graph, p.Platform)
		for task := range int32(p.Tasks()) {
			var want []string
			for _, o := range p.OptionsOf(task) {
				want = append(want, p.Sites[o.Site].Name)
			}
			if got := eligibility.Sites(task); !slices.Equal(got, slices.Compact(want)) {
				t.Fatalf("seed %d, task %d: it may run on %q, and has options on %q", seed, task, got, want)
			}
		}
	}
}

// The checker allows no rounding in a task's own memory, so eligibility must allow none either.
func TestOneByteTooManyLeavesATaskAndItsPartnerWithNoSite(t *testing.T) {
	vm := platform.NewSite("vm", platform.VM)
	vm.Memory = 64e9
	pl := &platform.Platform{Sites: []platform.Site{vm}}
	w := &workflow.Workflow{Tasks: []workflow.Task{
		{ID: "fits", Memory: 64e9, Cores: 8},
		{ID: "large", Memory: 64e9 + 1},
		{ID: "partner", SameSiteAs: "large"},
	}}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	eligibility := model.NewEligibility(g, pl)
	for task, want := range []model.Refusal{model.Accepted, model.TooFewResources, model.PairRefused} {
		if got := eligibility.Check(int32(task), 0); got != want {
			t.Errorf("%s has refusal %d, want %d", w.Tasks[task].ID, got, want)
		}
	}
	if got := model.TasksWithNoSite(g, pl); !slices.Equal(got, []int32{1, 2}) {
		t.Errorf("the tasks with no site are %v, want 1 and 2", got)
	}
}
