package tierwise

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// ForPlan returns the options with the targets and the parameters that a saved plan was made for. Those that
// the options have already are kept in their place.
func (o LoadOptions) ForPlan(path string) LoadOptions {
	plan := peekPlan(path)
	if len(o.Targets) == 0 {
		o.Targets = plan.Targets
	}
	if len(o.Set)+len(o.ParamsFiles) == 0 {
		for _, name := range slices.Sorted(maps.Keys(plan.Params)) {
			o.Set = append(o.Set, workflow.Param{Name: name, Value: plan.Params[name]})
		}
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
	if len(plan.Params) == 0 || len(w.Overrides.Params)+len(w.Overrides.Files) > 0 {
		return nil
	}
	return fmt.Errorf("it was made with other values of the parameters %q; give them again, "+
		"with --set or LoadOptions.ForPlan", slices.Sorted(maps.Keys(plan.Params)))
}
