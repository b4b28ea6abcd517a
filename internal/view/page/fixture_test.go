package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/test/browser"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// open shows a page. The test fails if its script complains.
func open(t *testing.T, p *page.Page) *browser.Tab {
	t.Helper()
	var text strings.Builder
	if err := p.Write(&text); err != nil {
		t.Fatal(err)
	}
	tab := browser.Start(t)
	tab.Open(testenv.File(t, "page.html", text.String()))
	t.Cleanup(func() {
		if complaints := tab.Complaints(); complaints != nil {
			t.Errorf("the page complains: %q", complaints)
		}
	})
	return tab
}

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

const (
	// machines is the number of VMs that stand alone. A pool of 4 comes after them.
	machines = 22
	// Each of so many tasks takes a minute and as many tenths of a second as its number.
	crowd = 400
)

// crowded is a plan that uses every one of many VMs, with a task that gathers the others' outputs on a GPU.
func crowded(t *testing.T) (*tierwise.Project, *schedule.Plan) {
	t.Helper()
	laptop := platform.NewSite("laptop", platform.Device)
	laptop.Cores = 1
	laptop.Power = platform.Power{Idle: 10, Busy: 40, Transfer: 12}
	laptop.Resources = []platform.Supply{{Name: platform.GPU, Amount: 2}}
	sites := []platform.Site{laptop}
	vm := platform.NewSite("pool", platform.VM)
	vm.Cores = 8
	vm.Price.PerHour = 1
	for i := range machines {
		sites = append(sites, vm)
		sites[i+1].Name = fmt.Sprint("vm", i+1)
	}
	vm.Start = "true"
	sites = append(sites, vm.Members(4)...)

	gather := workflow.Task{ID: "gather", Runtime: new(30.0), Outputs: []string{"all"}}
	gather.Resources = []workflow.Resource{{Name: platform.GPU, Amount: 1}}
	w := &workflow.Workflow{Path: "w.yaml", Files: []workflow.File{{Name: "source", Size: new(1e6)}}}
	for i := range crowd {
		output := fmt.Sprint("part", i)
		w.Tasks = append(w.Tasks, workflow.Task{
			ID: fmt.Sprint("job", i), Kind: "job", Runtime: new(60 + float64(i)/10),
			Inputs: []string{"source"}, Outputs: []string{output},
		})
		gather.Inputs = append(gather.Inputs, output)
	}
	w.Tasks = append(w.Tasks, gather)
	project, err := tierwise.NewProject(w, &platform.Platform{Sites: sites})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := project.Plan(t.Context(), tierwise.PlanOptions{Solver: "heft"})
	if err != nil {
		t.Fatal(err)
	}
	return project, plan
}

func crowdedPlan(t *testing.T) *timeline.Record {
	project, plan := crowded(t)
	return timeline.NewRecord(project.Graph, project.Platform, plan)
}

// crowdedRun goes as planned, but that job7 takes 50 s less, and job300 waits 20 s in a queue and takes as much more.
func crowdedRun(t *testing.T) *timeline.Record {
	project, plan := crowded(t)
	record := timeline.NewRecord(project.Graph, project.Platform, plan)
	ends := make([]timeline.End, len(plan.Tasks))
	for i := range plan.Tasks {
		switch row := &plan.Tasks[i]; row.ID {
		case "job7":
			row.Finish -= 50
		case "job300":
			row.Finish += 20
			ends[i].Queued = 20
		}
	}
	record.Status = "done"
	record.Conclude(timeline.Source{
		Graph: project.Graph, Platform: project.Platform, Figures: plan.Figures,
		Rows: plan.Tasks, Ends: ends, Hops: plan.Transfers,
	}, nil, nil)
	return record
}
