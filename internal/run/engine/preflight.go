package engine

import (
	"fmt"
	"os"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// CheckInputs reports what makes a workflow impossible to run on a platform, whatever the plan.
func CheckInputs(g *workflow.Graph, p *platform.Platform) error {
	device := p.Only(platform.Device)
	if device == nil {
		return p.Fault(nil, "a run needs this machine among the sites; add one with kind: device, and cores: 0 if it should run no tasks")
	}
	var errs errlist.List
	w := g.Workflow
	errs.Add(requireCommands(w))
	for _, obstacle := range w.Obstacles {
		errs.Add(obstacle)
	}
	for _, f := range g.Files {
		for _, site := range f.At {
			if site != device.Name {
				errs.Add(w.Fault(nil, fmt.Sprintf("at: a run cannot find %q on %q, because it reads inputs only from the device; remove the entry", f.Name, site)))
			}
		}
	}
	return errs.Err()
}

// CheckEnv reports the variables that tasks name and the device lacks. A task would take one for empty,
// and replace a good result.
func CheckEnv(w *workflow.Workflow) error {
	var errs errlist.List
	checked := map[string]bool{}
	for i := range w.Tasks {
		for _, name := range w.Tasks[i].Command.Env {
			if checked[name] {
				continue
			}
			checked[name] = true
			if _, set := os.LookupEnv(name); !set {
				errs.Add(w.Fault(&w.Tasks[i], fmt.Sprintf(
					"env: %s is not set; give it a value, which may be empty, or remove it from env", name)))
			}
		}
	}
	return errs.Err()
}

// requireCommands blames only the first task, since a trace has no commands at all.
func requireCommands(w *workflow.Workflow) error {
	var first *workflow.Task
	others := 0
	for i := range w.Tasks {
		switch t := &w.Tasks[i]; {
		case t.Command != nil:
		case first == nil:
			first = t
		default:
			others++
		}
	}
	switch {
	case first == nil:
		return nil
	case others == 0:
		return w.Fault(first, "it has no command, so it can be planned but not run; give it a run key")
	}
	return w.Fault(first, fmt.Sprintf("it and %d more have no command, so they can be planned but not run; give each a run key", others))
}

// checkRunnable holds a plan for some or all of the workflow to the work that is left.
func checkRunnable(l *ledger.Ledger, p *platform.Platform, plan *schedule.Plan) error {
	g := l.Graph
	var errs errlist.List
	seen := map[string]bool{}
	var use func(name string)
	use = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		site := p.Site(name)
		switch {
		case site == nil:
			errs.Add(p.Fault(nil, fmt.Sprintf("the plan uses the site %q, which is not here", name)))
		case !site.Reachable():
			errs.Add(p.Fault(site, "the plan uses this site, but nothing says how to reach it; add "+fleet.WaysToReach(site.Kind)))
		case site.Kind == platform.Function:
			use(p.Only(platform.Store).Name)
		}
	}
	placed := make([]bool, len(g.Workflow.Tasks))
	for _, t := range plan.Tasks {
		use(t.Site)
		if task, known := g.Task(t.ID); !known || placed[task] {
			errs.Add(fmt.Errorf("the plan places %q twice, or the workflow has no such task", t.ID))
		} else {
			placed[task] = true
		}
	}
	for i := range l.Tasks {
		if t := &l.Tasks[i]; t.Left() && t.Active == nil && !placed[i] {
			errs.Add(fmt.Errorf("the plan leaves out task %q, which must run because %s; plan again", g.Workflow.Tasks[i].ID, t.Why))
		}
	}
	if plan.Resume != nil {
		// Such a task was placed with no regard to its inputs or its where.
		for _, r := range plan.Resume.Running {
			if task, known := g.Task(r.ID); known && l.Tasks[task].Left() && l.Tasks[task].Active == nil {
				errs.Add(fmt.Errorf("the plan counts on task %q running on %s, and it is not; plan again", r.ID, r.Site))
			}
		}
	}
	for _, hop := range plan.Transfers {
		use(hop.From)
		use(hop.To)
		if _, known := g.File(hop.File); !known {
			errs.Add(fmt.Errorf("the plan moves %q, which is not a file of this workflow", hop.File))
		}
	}
	return errs.Err()
}
