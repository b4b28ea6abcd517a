package tierwise

import (
	"fmt"
	"os"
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
		targets = PlanTargets(opts.PlanFile)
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

// PlanTargets returns the targets that a saved plan was made for. It is nil for a plan of a whole workflow, for
// one that cannot be read, and for a pipe, which could not be read again.
func PlanTargets(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	plan, err := schedule.ReadPlan(path)
	if err != nil {
		return nil // whoever uses the plan reports that
	}
	return plan.Targets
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
