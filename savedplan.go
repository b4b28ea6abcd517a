package tierwise

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// ForPlan returns the options with the targets and the parameters that a saved plan was made for. Targets in
// the options replace the plan's, and a value in them replaces the plan's for that parameter alone.
func (o LoadOptions) ForPlan(path string) LoadOptions {
	plan := peekPlan(path)
	if len(o.Targets) == 0 {
		o.Targets = plan.Targets
	}
	o.planned = nil
	for _, name := range slices.Sorted(maps.Keys(plan.Params)) {
		o.planned = append(o.planned, workflow.Param{Name: name, Value: plan.Params[name]})
	}
	return o
}

// peekPlan reads a saved plan ahead of its use. It gives an empty one for a plan that cannot be read, and for
// a pipe, which could not be read again.
func peekPlan(path string) *schedule.Plan {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return &schedule.Plan{}
	}
	plan, err := schedule.ReadPlan(path)
	if err != nil {
		return &schedule.Plan{} // whoever uses the plan reports that
	}
	return plan
}

// planParams returns what a plan records of a workflow's overrides.
func planParams(w *workflow.Workflow) map[string]string {
	if len(w.Overrides.Params) == 0 {
		return nil
	}
	params := map[string]string{}
	for _, p := range w.Overrides.Params {
		params[p.Name] = p.Value
	}
	return params
}

// requireParams keeps a plan that was made with overrides from quietly running with the workflow's own values.
func requireParams(plan *schedule.Plan, w *workflow.Workflow) error {
	lost := maps.Clone(plan.Params)
	for _, p := range w.Overrides.Params {
		delete(lost, p.Name)
	}
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("it was made with other values of the parameters %q; give them again, "+
		"with --set or LoadOptions.ForPlan, or plan again", slices.Sorted(maps.Keys(lost)))
}
