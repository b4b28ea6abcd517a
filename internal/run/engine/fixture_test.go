package engine_test

import (
	"strings"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// fixture writes a workflow and its plan together, on a device with one core, two VMs with two, a
// function and a store.
type fixture struct {
	workflow workflow.Workflow
	platform platform.Platform
	plan     schedule.Plan
}

func newFixture() *fixture {
	s := &fixture{}
	for _, site := range []platform.Site{
		platform.NewSite("laptop", platform.Device),
		platform.NewSite("vm1", platform.VM), platform.NewSite("vm2", platform.VM),
		platform.NewSite("fn", platform.Function), platform.NewSite("bucket", platform.Store),
	} {
		site.Reach.Local = site.Kind != platform.Device
		if site.Kind == platform.VM {
			site.Cores = 2
		}
		s.platform.Sites = append(s.platform.Sites, site)
	}
	return s
}

// task adds a task of one core. Inputs and outputs are names between spaces.
func (s *fixture) task(id, site string, start, finish float64, inputs, outputs string) *workflow.Task {
	s.workflow.Tasks = append(s.workflow.Tasks, workflow.Task{
		ID: id, Inputs: strings.Fields(inputs), Outputs: strings.Fields(outputs),
		Command: &workflow.Command{Script: id},
	})
	s.plan.Tasks = append(s.plan.Tasks, schedule.Placement{ID: id, Site: site, Cores: 1, Start: start, Finish: finish})
	s.plan.Time = max(s.plan.Time, finish)
	return &s.workflow.Tasks[len(s.workflow.Tasks)-1]
}

func (s *fixture) hop(file, from, to string, start, finish float64) {
	transfer := schedule.Transfer{File: file, From: from, To: to, Start: start, Finish: finish}
	s.plan.Transfers = append(s.plan.Transfers, transfer)
	s.plan.Time = max(s.plan.Time, finish)
}

func (s *fixture) size(file string, bytes float64) {
	s.workflow.Files = append(s.workflow.Files, workflow.File{Name: file, Size: &bytes})
}

func (s *fixture) world(t tester) *world {
	t.Helper()
	g, err := s.workflow.Graph()
	if err != nil {
		t.Fatalf("Graph: %v", err)
	}
	return newWorld(g, &s.platform, &s.plan)
}
