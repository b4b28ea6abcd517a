// Package checker judges a plan from anywhere by the rules of the model.
//
// It is independent of the package model on purpose. It works from the workflow and the platform as
// they are written, and shares no formula with the evaluator, nor the rule of eligibility. A mistake in
// one then shows up as a disagreement with the other. So do not merge code that looks repeated: a new
// rule is to be written in both.
package checker

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// slack is the seconds by which two times may be out of order through rounding.
const slack = 1e-6

func notAfter(a, b float64) bool { return a <= b+slack+1e-9*math.Abs(b) }

func near(a, b float64) bool {
	return math.Abs(a-b) <= 1e-6*max(math.Abs(a), math.Abs(b))+1e-12
}

// Verdict is what a valid plan really scores.
type Verdict struct {
	schedule.Figures
	Reference schedule.Figures `json:"reference"`
	Objective float64          `json:"objective"`
}

// Judge returns the first rule that a plan breaks, or its true figures under its own weights.
// It ignores the figures that the plan claims.
func Judge(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) (Verdict, error) {
	r := newRules(g, p)
	rows, err := r.rowsByTask(plan.Tasks)
	if err != nil {
		return Verdict{}, err
	}
	var v Verdict
	var tasksErr, filesErr error
	// The parts run side by side, so each must bear a plan that another will refuse.
	var parts sync.WaitGroup
	parts.Go(func() { tasksErr = r.checkTasks(rows) })
	parts.Go(func() { filesErr = r.checkFiles(rows, plan.Transfers) })
	parts.Go(func() { v = Verdict{Figures: r.measure(rows, nil, plan.Transfers), Reference: r.reference()} })
	parts.Wait()
	if err := cmp.Or(tasksErr, filesErr); err != nil {
		return Verdict{}, err
	}
	v.Objective = plan.Weights.Per(v.Reference).Dot(v.Figures)
	return v, nil
}

// Confirm returns the first of a plan's claims that the verdict does not bear out.
func (v Verdict) Confirm(plan *schedule.Plan) error {
	w := plan.Weights
	if !near(w.Time+w.Energy+w.Cost, 1) || min(w.Time, w.Energy, w.Cost) < 0 {
		return fmt.Errorf("weights: %g, %g and %g are not three shares that sum to 1", w.Time, w.Energy, w.Cost)
	}
	for _, claim := range []struct {
		key          string
		stated, real float64
	}{
		{"time", plan.Time, v.Time}, {"energy", plan.Energy, v.Energy}, {"cost", plan.Cost, v.Cost},
		{"reference.time", plan.Reference.Time, v.Reference.Time},
		{"reference.energy", plan.Reference.Energy, v.Reference.Energy},
		{"reference.cost", plan.Reference.Cost, v.Reference.Cost},
		{"objective", plan.Objective, v.Objective},
	} {
		if !near(claim.stated, claim.real) {
			return fmt.Errorf("%s: the plan states %.9g, but it comes to %.9g", claim.key, claim.stated, claim.real)
		}
	}
	switch {
	case plan.LowerBound > v.Objective*(1+1e-6):
		return fmt.Errorf("lower_bound: %.9g is above the plan's own objective, %.9g", plan.LowerBound, v.Objective)
	case plan.Optimal && plan.LowerBound < v.Objective*(1-1e-4):
		const format = "optimal: the lower bound, %.9g, does not meet the objective, %.9g"
		return fmt.Errorf(format, plan.LowerBound, v.Objective)
	}
	return nil
}

// Check holds a plan to the rules and to its own claims.
func Check(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) (Verdict, error) {
	v, err := Judge(g, p, plan)
	if err != nil {
		return v, err
	}
	return v, v.Confirm(plan)
}

// Measure prices a timeline without judging it. A task may be missing, as in a run that stopped, or
// have a row for each attempt.
func Measure(
	g *workflow.Graph, p *platform.Platform, tasks []schedule.Placement, hops []schedule.Transfer,
) schedule.Figures {
	r := newRules(g, p)
	rows := make([]*schedule.Placement, len(g.Workflow.Tasks))
	var retried []*schedule.Placement
	for i := range tasks {
		if task, ok := g.Task(tasks[i].ID); ok && r.sites[tasks[i].Site] != nil {
			if rows[task] != nil {
				retried = append(retried, rows[task])
			}
			rows[task] = &tasks[i]
		}
	}
	return r.measure(rows, retried, hops)
}
