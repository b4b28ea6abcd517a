package tierwise

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/format/filename"
	"github.com/tierwise/tierwise/internal/format/target"
	"github.com/tierwise/tierwise/schedule"
)

// forTargets returns the part of the project that the options ask for: that of their targets, or else that
// of their saved plan.
func (p *Project) forTargets(opts RunOptions) (*Project, error) {
	targets := opts.Targets
	if len(targets) == 0 && p.Graph.Workflow.Part == nil {
		targets = peekPlan(opts.PlanFile).Targets
	}
	if len(targets) == 0 {
		return p, nil
	}
	part, err := target.Select(p.Graph.Workflow, targets, filename.On(p.Platform))
	if err != nil {
		return nil, err
	}
	return newProject(part, p.Platform)
}

// noteOtherTargets adds to the fault of a plan that it was made for another part of the workflow, if it was.
func (w *Work) noteOtherTargets(plan *schedule.Plan, fault error) error {
	switch {
	case slices.Equal(plan.Targets, w.Whole.Graph.Workflow.Targets()):
		return fault
	case plan.Targets == nil:
		return fmt.Errorf("it was made for the whole workflow, and not for these targets: %w", fault)
	}
	return fmt.Errorf("it was made for the targets %q: %w", plan.Targets, fault)
}
