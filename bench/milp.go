package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/schedule"
)

// milp sets each installed MILP solver against the proven optima of the smallest Montage.
func (b *qualityTables) milp() error {
	plans, err := b.data.knownPlans()
	if err != nil {
		return err
	}
	printHeader("prefer", "solver", "against the optimum", "status", "its gap", "variables", "solve")
	for _, known := range plans {
		if shortName(known.workflow) != "montage-27" || known.platform != "paper" {
			continue
		}
		project, err := b.data.load(known.workflow, known.platform)
		if err != nil {
			return err
		}
		for _, solver := range []string{"highs", "scip", "cbc"} {
			if _, err := exec.LookPath(solver); err != nil || !b.wants(known.prefer+" "+solver) {
				continue
			}
			plan, err := b.solveMILP(project, known.weights, solver)
			if err != nil {
				return err
			}
			status, gap := describeProgram(*plan.Program)
			fmt.Printf("| %s | %s | %s | %s | %s | %d | %.1f s |\n", known.prefer, solver,
				percent(plan.Objective/known.objective), status, gap, plan.Program.Variables, plan.SolveSeconds)
		}
	}
	return nil
}

func (o *options) milpTime() time.Duration { return cmp.Or(o.limit, o.milpLimit) }

// solveMILP takes "" for the first solver on the PATH.
func (o *options) solveMILP(
	project *tierwise.Project, weights schedule.Figures, solver string,
) (*schedule.Plan, error) {
	return project.Plan(context.Background(), tierwise.PlanOptions{
		Goal:       schedule.Goal{Weights: weights},
		Solver:     milpSolver,
		MILPSolver: solver,
		Seed:       o.seed,
		TimeLimit:  o.milpTime(),
	})
}

func describeProgram(p schedule.Program) (status, gap string) {
	status = p.Status
	gap = "none"
	if p.WarmStart {
		status += ", warm start kept"
	}
	if p.Gap != nil {
		gap = fmt.Sprintf("%.1f%%", 100**p.Gap)
	}
	return status, gap
}
