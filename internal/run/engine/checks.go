package engine

import (
	"cmp"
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
		return p.Fault(nil, "a run needs this machine among the sites; "+
			"add one with kind: device, and cores: 0 if it should run no tasks")
	}
	var errs errlist.List
	w := g.Workflow
	errs.Add(requireCommands(w))
	for _, obstacle := range w.Obstacles {
		errs.Add(obstacle)
	}
	for _, f := range g.Files {
		home := cmp.Or(f.Home, device.Name)
		for _, site := range f.At {
			if site != home {
				const cause = "at: a run cannot find %q on %q, because it looks for a file only at its name; " +
					"remove the entry, and name a file on another site as SITE:/path or s3://bucket/key"
				errs.Add(w.Fault(nil, fmt.Sprintf(cause, f.Name, site)))
			}
		}
		if f.Result && cmp.Or(f.Deliver, device.Name) != home {
			const cause = "deliver: a run cannot leave %q on %q, because it writes a file only at its name; " +
				"remove the entry, and name a file on another site as SITE:/path or s3://bucket/key"
			errs.Add(w.Fault(nil, fmt.Sprintf(cause, f.Name, f.Deliver)))
		}
	}
	return errs.Err()
}

// CheckEnv reports the variables that tasks name and the device lacks. A task would take such a variable
// for empty, and replace a good result with a wrong one.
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
	const cause = "it and %d more have no command, so they can be planned but not run; give each a run key"
	return w.Fault(first, fmt.Sprintf(cause, others))
}

// checkRunnable checks that a plan, for some or all of the workflow, suits the work that is left.
func checkRunnable(l *ledger.Ledger, p *platform.Platform, plan *schedule.Plan) error {
	c := planCheck{ledger: l, platform: p, checked: map[string]bool{}}
	c.checkTasks(plan.Tasks)
	if plan.Resume != nil {
		c.checkRunning(plan.Resume.Running)
	}
	c.checkHops(plan.Transfers)
	return c.errs.Err()
}

// planCheck gathers what is wrong with a plan.
type planCheck struct {
	ledger   *ledger.Ledger
	platform *platform.Platform
	// checked holds the sites that have been looked at.
	checked map[string]bool
	errs    errlist.List
}

func (c *planCheck) checkSite(name string) {
	if c.checked[name] {
		return
	}
	c.checked[name] = true
	p := c.platform
	site := p.Site(name)
	switch {
	case site == nil:
		c.errs.Add(p.Fault(nil, fmt.Sprintf("the plan uses the site %q, which is not here", name)))
	case !site.Reachable():
		const cause = "the plan uses this site, but nothing says how to reach it; add "
		c.errs.Add(p.Fault(site, cause+fleet.WaysToReach(site.Kind)))
	case !site.KeepsFiles():
		c.checkSite(p.Only(platform.Store).Name)
	}
}

func (c *planCheck) checkTasks(rows []schedule.Placement) {
	g := c.ledger.Graph
	placed := make([]bool, len(g.Workflow.Tasks))
	for _, row := range rows {
		c.checkSite(row.Site)
		task, known := g.Task(row.ID)
		if !known || placed[task] {
			c.errs.Add(fmt.Errorf("the plan places %q twice, or the workflow has no such task", row.ID))
			continue
		}
		placed[task] = true
	}
	for i := range c.ledger.Tasks.All {
		if t := &c.ledger.Tasks.All[i]; mustStart(t) && !placed[i] {
			const cause = "the plan leaves out task %q, which must run because %s; plan again"
			c.errs.Add(fmt.Errorf(cause, g.Workflow.Tasks[i].ID, t.Why))
		}
	}
}

// checkRunning is for the tasks that the plan takes as running. It placed those with no regard to their
// inputs or their where, so they cannot be started there.
func (c *planCheck) checkRunning(running []schedule.Running) {
	for _, r := range running {
		if task, known := c.ledger.Graph.Task(r.ID); known && mustStart(&c.ledger.Tasks.All[task]) {
			c.errs.Add(fmt.Errorf("the plan counts on task %q running on %s, and it is not; plan again", r.ID, r.Site))
		}
	}
}

func (c *planCheck) checkHops(hops []schedule.Transfer) {
	for _, hop := range hops {
		c.checkSite(hop.From)
		c.checkSite(hop.To)
		if _, known := c.ledger.Graph.File(hop.File); !known {
			c.errs.Add(fmt.Errorf("the plan moves %q, which is not a file of this workflow", hop.File))
		}
	}
}

func mustStart(t *ledger.Task) bool { return t.Left() && t.Active == nil }
