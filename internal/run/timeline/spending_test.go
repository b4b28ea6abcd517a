package timeline_test

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func TestRentGoesByLateStartsAndMinimumsOrByTheBill(t *testing.T) {
	vm := platform.NewSite("pool", platform.VM)
	vm.Start, vm.Boot = "on", 10
	vm.Price = platform.Price{PerHour: 3600, Minimum: 60}
	other := vm
	other.Name = "other"
	sites := append(vm.Members(3), other)
	g, err := (&workflow.Workflow{Tasks: []workflow.Task{{ID: "short"}, {ID: "long"}}}).Graph()
	if err != nil {
		t.Fatal(err)
	}
	source := timeline.Source{
		Graph: g, Platform: &platform.Platform{Sites: sites}, Figures: schedule.Figures{Cost: 170},
		Rows: []schedule.Placement{
			{ID: "short", Site: "pool-1", Cores: 1, Start: 10, Finish: 20},
			{ID: "long", Site: "other", Cores: 1, Start: 500, Finish: 600},
		},
	}
	expect := func(want ...float64) {
		t.Helper()
		var got []float64
		for _, part := range timeline.Of(source).Spending.Cost {
			got = append(got, part.Value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the rents are %v, want %v", got, want)
		}
	}
	expect(60, 110)
	source.Rents = map[string]float64{"pool-1": 120, "other": 50}
	expect(120, 50)
}

func TestAVMThatALaterPlanTookUpIsOnFromThen(t *testing.T) {
	vm := platform.NewSite("vm", platform.VM)
	vm.Price.PerHour = 3600
	g, err := (&workflow.Workflow{Tasks: []workflow.Task{{ID: "a"}}}).Graph()
	if err != nil {
		t.Fatal(err)
	}
	source := timeline.Source{
		Graph: g, Platform: &platform.Platform{Sites: []platform.Site{vm}},
		Rows: []schedule.Placement{{ID: "a", Site: "vm", Cores: 1, Start: 100, Finish: 128}},
	}
	for want, rents := range map[float64]map[string]float64{0: nil, 96: {"vm": 32}} {
		source.Rents = rents
		if on := timeline.Of(source).Sites[0].On; *on != (timeline.Period{From: want, Until: 128}) {
			t.Errorf("with the rents %v it is on for %+v, want from %g", rents, on, want)
		}
	}
}
