package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// reservedVMs are the VMs that a run for some targets must not use, each with the reason. It would stop such a
// VM when it had done with it, and so end a job that the targets leave out.
type reservedVMs map[string]error

func (w *Work) findReservedVMs(open []*state.Attempt) reservedVMs {
	if w.Graph.Workflow.Part == nil || !w.sites.claimed {
		return nil
	}
	reserved := reservedVMs{}
	for _, a := range open {
		vm := w.platform.Site(a.Site)
		if vm != nil && !isFor(w.Graph, a) && fleet.IsLeftOn(StateDir(w.Graph.Workflow.Dir), vm) {
			reserved[a.Site] = fmt.Errorf("%s may still be running task %q, which the targets leave out, and this run "+
				"would stop that VM; add the task to the targets, or wait for it to end", a.Site, a.Task)
		}
	}
	return reserved
}

// isFor reports whether an attempt is for one of a graph's tasks, or may be once its pending steps are known.
func isFor(g *workflow.Graph, a *state.Attempt) bool {
	_, hasTask := g.Task(a.Task)
	_, hasOutput := g.File(a.FirstOutput)
	step, _, _ := strings.Cut(a.Task, "[")
	return hasTask || hasOutput || slices.Contains(g.Workflow.Pending, step)
}

// check refuses a plan that uses one of the VMs.
func (reserved reservedVMs) check(plan *schedule.Plan) (err error) {
	for _, row := range plan.Tasks {
		err = cmp.Or(err, reserved[row.Site])
	}
	for _, hop := range plan.Transfers {
		err = cmp.Or(err, reserved[hop.From], reserved[hop.To])
	}
	return err
}
