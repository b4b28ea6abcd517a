package checker_test

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

type example struct {
	*workflow.Workflow
	*platform.Platform
	plan *schedule.Plan
}

// validExample has two tasks on a VM, each with an input from the laptop, then two calls.
func validExample() example {
	laptop := platform.NewSite("laptop", platform.Device)
	vm := platform.NewSite("v", platform.VM)
	fn := platform.NewSite("fn", platform.Function)
	store := platform.NewSite("s", platform.Store)
	otherVM := platform.NewSite("w", platform.VM)
	laptop.Up, vm.Cores, vm.Memory = 10, 2, 100
	fn.ColdStart, fn.KeepWarm, fn.Concurrency = 1, 5, 2
	return example{
		&workflow.Workflow{
			Files: []workflow.File{{Name: "x", Size: new(10.0)}, {Name: "y", Size: new(10.0)}},
			Tasks: []workflow.Task{
				{ID: "a", Runtime: new(4.0), Memory: 50, Inputs: []string{"x"}, Outputs: []string{"m"}},
				{ID: "b", Runtime: new(4.0), Memory: 50, Inputs: []string{"y"}},
				{ID: "c", Runtime: new(1.0), Inputs: []string{"m"}},
				{ID: "d", Runtime: new(1.0), Outputs: []string{"r"}},
			},
		},
		&platform.Platform{Sites: []platform.Site{laptop, vm, fn, store, otherVM}},
		&schedule.Plan{
			Weights:   schedule.Figures{Time: 1},
			Reference: schedule.Figures{Time: 10},
			Figures:   schedule.Figures{Time: 8},
			Objective: 0.8,
			Tasks: []schedule.Placement{
				{ID: "a", Site: "v", Cores: 1, Start: 1, Finish: 5},
				{ID: "b", Site: "v", Cores: 1, Start: 2, Finish: 6},
				{ID: "c", Site: "fn", Cores: 1, Start: 5, Finish: 7},
				{ID: "d", Site: "fn", Cores: 1, Start: 7, Finish: 8},
			},
			Transfers: []schedule.Transfer{
				{File: "x", From: "laptop", To: "v", Finish: 1},
				{File: "y", From: "laptop", To: "v", Start: 1, Finish: 2},
				{File: "m", From: "v", To: "s", Start: 5, Finish: 5},
				{File: "r", From: "s", To: "laptop", Start: 8, Finish: 8},
			},
		},
	}
}

func offer(name string, amount float64) []platform.Supply {
	return []platform.Supply{{Name: name, Amount: amount}}
}

func ask(name string) []workflow.Resource { return []workflow.Resource{{Name: name, Amount: 1}} }

func TestEachBrokenRuleIsNamed(t *testing.T) {
	for _, c := range []struct {
		want   string
		change func(s example)
	}{
		{"", func(example) {}},
		{"", func(s example) { // the VM sees the laptop's files
			s.Sites[0].Filesystem, s.Sites[1].Filesystem = "lab", "lab"
			s.plan.Transfers = s.plan.Transfers[2:]
		}},
		{"", func(s example) { // a plan may still make hops that it does not need
			s.Sites[0].Filesystem, s.Sites[1].Filesystem = "lab", "lab"
		}},
		{`"x" is not at v`, func(s example) {
			s.Sites[0].Filesystem, s.Sites[1].Filesystem = "home", "lab"
			s.plan.Transfers = s.plan.Transfers[2:]
		}},
		{"", func(s example) {
			s.Files = append(s.Files, workflow.File{Name: "r", Deliver: "s"})
			s.plan.Transfers = s.plan.Transfers[:3]
		}},
		{`"r" is never brought to w`, func(s example) {
			s.Files = append(s.Files, workflow.File{Name: "r", Deliver: "w"})
		}},
		{`"fn", which is not a device, vm or store`, func(s example) {
			s.Files = append(s.Files, workflow.File{Name: "r", Deliver: "fn"})
		}},
		{"", func(s example) { // two hops at half pace share the uplink
			s.plan.Transfers[0].Finish, s.plan.Transfers[1].Start = 2, 0
			s.Tasks[0].Runtime = new(3.0)
			s.plan.Tasks[0].Start = 2
			s.plan.Reference.Time = 9
			s.plan.Objective = 8.0 / 9
		}},
		{"is not in the plan", func(s example) { s.plan.Tasks = s.plan.Tasks[1:] }},
		{"placed twice", func(s example) { s.plan.Tasks[1].ID = "a" }},
		{"the workflow does not have", func(s example) { s.plan.Tasks[1].ID = "z" }},
		{"the platform does not have", func(s example) { s.plan.Tasks[1].Site = "z" }},
		{"has no cores", func(s example) { s.plan.Tasks[1].Site = "s" }},
		{"where allows only", func(s example) { s.Tasks[0].Where = []string{"device"} }},
		{"must share a site", func(s example) { s.Tasks[0].SameSiteAs = "c" }},
		{"bytes of memory", func(s example) { s.Tasks[0].Memory = 101 }},
		{"the memory of v", func(s example) { s.Tasks[0].Memory = 51 }},
		{"the cores of v", func(s example) { s.Sites[1].Cores = 1.5 }},
		{"", func(s example) { // each instance has a GPU of its own, and the calls do not overlap
			s.Sites[2].Resources, s.Resources = offer("gpu", 1), offer("licence", 1)
			s.Tasks[2].Resources = append(ask("gpu"), ask("licence")...)
			s.Tasks[3].Resources = s.Tasks[2].Resources
		}},
		{"needs 1 of gpu", func(s example) {
			s.Sites[0].Resources = offer("gpu", 1)
			s.Tasks[0].Resources = ask("gpu")
		}},
		{"the gpu of v", func(s example) {
			s.Sites[1].Resources = offer("gpu", 1)
			s.Tasks[0].Resources, s.Tasks[1].Resources = ask("gpu"), ask("gpu")
		}},
		{"the licence of the platform", func(s example) { // a task on the VM overlaps a call
			s.Resources = offer("licence", 1)
			s.Tasks[1].Resources, s.Tasks[2].Resources = ask("licence"), ask("licence")
		}},
		{"offers it only", func(s example) { s.Sites[1].Tiers = []float64{2} }},
		{"stay off functions", func(s example) { s.Tasks[0].Private = true }},
		{"the site is up at", func(s example) { s.Sites[1].Boot = 1.5 }},
		{"before both sites are up", func(s example) { s.Sites[1].Boot = 0.5 }},
		{`its parent "b"`, func(s example) { s.Tasks[2].After = []string{"b"} }},
		{"and takes 4 s", func(s example) { s.plan.Tasks[1].Finish = 5.9 }},
		{"is cold", func(s example) { s.plan.Tasks[3].Instance = new(1) }},
		{"is cold", func(s example) { s.plan.Tasks[3].Start, s.plan.Tasks[3].Finish = 13, 14 }},
		{"no instance 2", func(s example) { s.plan.Tasks[3].Instance = new(2) }},
		{"still running", func(s example) { s.plan.Tasks[3].Start = 6.5 }},
		{"longer than a cold one", func(s example) { s.plan.Tasks[3].Finish = 9.5 }},
		{"passes the timeout", func(s example) { s.Sites[2].Timeout = 1.5 }},
		{"takes at least 1 s", func(s example) { s.plan.Transfers[0].Finish = 0.9 }},
		{"the bandwidth from laptop", func(s example) { s.plan.Transfers[1].Start = 0.5 }},
		{"the file is not there", func(s example) { s.plan.Transfers[2].Start = 4 }},
		{`"m" is not at s`, func(s example) { s.plan.Transfers[2].Finish = 6 }},
		{"never brought", func(s example) { s.plan.Transfers = s.plan.Transfers[:3] }},
		{"a hop joins two of", func(s example) { s.plan.Transfers[2].To = "fn" }},
		{"both are direct", func(s example) { s.plan.Transfers[2].To = "w" }},
		{"stay out of the store", func(s example) { s.Tasks[1].Private, s.plan.Transfers[1].To = true, "s" }},
		{"time: the plan states 7", func(s example) { s.plan.Time = 7 }},
		{"reference.time", func(s example) { s.plan.Reference.Time = 7 }},
		{"weights", func(s example) { s.plan.Weights.Cost = 1 }},
		{"lower_bound", func(s example) { s.plan.LowerBound = 0.9 }},
		{"optimal", func(s example) { s.plan.Optimal = true }},
	} {
		s := validExample()
		c.change(s)
		g, err := s.Graph()
		if err != nil {
			t.Fatal(err)
		}
		_, err = checker.Check(g, s.Platform, s.plan)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

// A project may be left with such a platform once the sites that a run cannot reach are dropped.
func TestAPlanIsRefusedWhereNoSiteHasCores(t *testing.T) {
	s := validExample()
	s.Sites = s.Sites[:1]
	s.Sites[0].Cores = 0
	for i := range s.plan.Tasks {
		s.plan.Tasks[i].Site = "laptop"
	}
	g, err := s.Graph()
	if err != nil {
		t.Fatal(err)
	}
	_, err = checker.Judge(g, s.Platform, s.plan)
	if err == nil || !strings.Contains(err.Error(), "has no cores") {
		t.Errorf("got %v", err)
	}
}
