package tierwise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/plan/bound"
	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/forecast"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/plan/solver/milp"
	"github.com/tierwise/tierwise/schedule"
)

// PlanOptions say what plan is wanted. The zero value asks the default solver for the least
// sum of money, as schedule.Goal describes.
type PlanOptions struct {
	Goal schedule.Goal
	// Solver names one of Own, or else one that is built in.
	Solver string
	Own    map[string]Solver
	// Assign, unless nil, takes the place of any solver.
	Assign *AssignmentFile
	// Seed decides the solver's random choices. 0 stands for 1, the command's default.
	Seed uint64
	// Confidence, if above 0, is the share of runs in which the limits are to hold, going by the forecast.
	Confidence float64
	// TimeLimit, if above 0, is the wall time for solving; a deadline on the context acts as one
	// too. Without either, effort is counted in steps, so that equal inputs give an equal plan.
	TimeLimit time.Duration
	// Evaluations, if above 0, is the budget of a solver that searches, in whole plans evaluated or
	// the work of that many. TimeLimit replaces it.
	Evaluations int

	// Trace, unless nil, hears of each round of a population solver.
	Trace func(schedule.Round)
	// Rewards, unless nil, is the table that hhrl starts from and adds to.
	Rewards *schedule.RewardTable
	// Slot is the seconds in a slot of milp, and MILPSolver is "highs", "scip" or "cbc". Each is
	// chosen if left out.
	Slot       float64
	MILPSolver string
	// Model, unless nil, replaces the one that ships with msr-gnn. That takes the best of Samples
	// plans: its likeliest, and then random draws.
	Model   *Model
	Samples int
}

// Model is a trained policy for the solver msr-gnn.
type Model struct{ policy *gnn.Model }

// ReadModel reads a file that 'tierwise train' has written.
func ReadModel(path string) (*Model, error) {
	policy, err := gnn.Read(path)
	if err != nil {
		return nil, err
	}
	return &Model{policy}, nil
}

func (o *PlanOptions) seed() uint64 { return cmp.Or(o.Seed, 1) }

func (o *PlanOptions) solverName() string {
	if o.Assign != nil {
		return assignedName
	}
	return cmp.Or(o.Solver, solver.Default)
}

// solverOptions leaves out the floor, which depends on the goal.
func (o *PlanOptions) solverOptions() solver.Options {
	return solver.Options{
		Seed: o.seed(), Evaluations: max(0, o.Evaluations), Trace: o.Trace, Rewards: o.Rewards,
		Program: milp.Options{Slot: o.Slot, Solver: o.MILPSolver},
		Model:   cmp.Or(o.Model, &Model{}).policy, Samples: o.Samples,
	}
}

// Plan decides where and when each task runs. When ctx ends it returns the best plan so far.
// A checker that is independent of the solvers has passed every plan that it returns.
// Where none meets the constraints, the error is a *NoPlanError.
func (p *Project) Plan(ctx context.Context, opts PlanOptions) (*schedule.Plan, error) {
	solved, err := p.solve(ctx, opts)
	if err != nil {
		return nil, err
	}
	return solved.plan, nil
}

// Validate reports every task that fits no site, with each site's reason.
func (p *Project) Validate() error {
	if err := p.requireTasks(); err != nil {
		return err
	}
	_, err := model.Compile(p.Graph, p.Platform, schedule.Goal{})
	return err
}

// planner is one request for plans.
type planner struct {
	*Project
	opts    PlanOptions
	solver  solver.Solver
	problem *model.Problem
	began   time.Time
	prover  func() *bound.Prover
	// program is set once milp has solved.
	program *schedule.Program
	// alone gives the figures of the device alone, or nil where it cannot run everything.
	alone func() *schedule.Figures
}

func (p *Project) newPlanner(opts PlanOptions) (*planner, error) {
	if err := p.requireTasks(); err != nil {
		return nil, err
	}
	opts.Solver = opts.solverName()
	pl := &planner{Project: p, opts: opts, began: time.Now()}
	var err error
	pl.solver, err = opts.solverNamed(opts.Solver)
	if err != nil {
		return nil, err
	}
	if !(0 <= opts.Confidence && opts.Confidence < 1) {
		return nil, errors.New("the confidence must be a share below 1")
	}
	pl.problem, err = model.Compile(p.Graph, p.Platform, p.goalFor(opts.Goal))
	if err != nil {
		return nil, err
	}
	if opts.usesBuiltIn(solver.Local) || opts.Assign != nil {
		pl.problem = pl.problem.Anywhere() // The user has chosen the sites.
	}
	pl.prover = sync.OnceValue(func() *bound.Prover { return bound.New(pl.problem) })
	pl.alone = sync.OnceValue(func() *schedule.Figures {
		e := model.NewEvaluator(pl.problem)
		if _, err := list.Local(e); err != nil {
			return nil
		}
		return new(e.Figures())
	})
	return pl, nil
}

// goalFor asks for the fastest plan where a deadline is given and some steps are yet to be known, since the
// cheapest would leave no time for those. It keeps a goal that says what counts.
func (p *Project) goalFor(goal schedule.Goal) schedule.Goal {
	hasUnknownSteps := p.Graph.Workflow.Pending != nil
	hasOnlyLimits := goal == schedule.Goal{Limits: goal.Limits}
	if hasUnknownSteps && hasOnlyLimits && goal.Limits.Deadline != nil {
		goal.Aim = schedule.Fastest
	}
	return goal
}

// withTimeLimit applies the time limit.
func (pl *planner) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if pl.opts.TimeLimit > 0 {
		return context.WithDeadline(ctx, pl.began.Add(pl.opts.TimeLimit))
	}
	return context.WithCancel(ctx)
}

// proofDeadline bounds the proofs that follow a failed search, which has used up the time limit.
func (pl *planner) proofDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	const least = 50 * time.Millisecond
	if pl.opts.TimeLimit > 0 {
		return context.WithTimeout(ctx, max(least, pl.opts.TimeLimit/4))
	}
	return context.WithCancel(ctx)
}

// solved is a plan with what it was made from.
type solved struct {
	problem  *model.Problem
	solution *model.Solution
	plan     *schedule.Plan
}

func (p *Project) solve(ctx context.Context, opts PlanOptions) (solved, error) {
	pl, err := p.newPlanner(opts)
	if err != nil {
		return solved{}, err
	}
	limited, cancel := pl.withTimeLimit(ctx)
	defer cancel()
	return pl.solve(ctx, limited)
}

// solve searches until limited ends. Its result holds the solution even when that passes the limits.
func (pl *planner) solve(ctx, limited context.Context) (solved, error) {
	proven := sync.OnceValue(func() proof { return pl.prove(limited) })
	go proven()
	defer proven() // This waits for the proof, so that nothing is left running.
	s, err := pl.solveAbove(ctx, limited, func() float64 { return proven().objective })
	if err == nil {
		s.plan.LeastCost = min(proven().cost, s.plan.Cost) // as for the bound, there may be rounding
	}
	return s, err
}

func (pl *planner) solveAbove(ctx, limited context.Context, floor func() float64) (solved, error) {
	opts := pl.opts.solverOptions()
	opts.Floor = floor
	opts.Solved = func(program schedule.Program) { pl.program = &program }
	pl.program = nil
	solution, err := pl.solveAtConfidence(limited, pl.problem, opts)
	if err != nil {
		return solved{}, explainNotLocal(pl.problem, err)
	}
	plan, err := pl.checkedPlan(ctx, pl.problem, solution, floor)
	return solved{pl.problem, solution, plan}, err
}

// checkedPlan turns a solution into a checked plan.
func (pl *planner) checkedPlan(
	ctx context.Context, problem *model.Problem, solution *model.Solution, floor func() float64,
) (*schedule.Plan, error) {
	seconds := time.Since(pl.began).Seconds()
	go pl.alone() // It takes a pass over the tasks, as does the plan.
	e := model.NewEvaluator(problem)
	plan := e.Plan(solution)
	plan.DeviceAlone = pl.alone()
	score := e.Score()
	if score.Stranded > 0 {
		return nil, errNoRoute
	}
	plan.Solver = pl.opts.Solver
	plan.SolveSeconds = seconds
	plan.Guesses = pl.guesses()
	plan.Resume = pl.Resume
	plan.Program = pl.program
	plan.Estimates = pl.Estimates
	noteRequest(plan, pl.Graph.Workflow)
	plan.Pending = pl.Graph.Workflow.Pending
	plan.Forecast = forecast.Of(e, solution, pl.Estimates, pl.opts.Confidence)
	if grams, known := pl.Platform.Grams(plan.Energy); known {
		plan.Grams = &grams
	}
	if score.Feasible() {
		plan.LowerBound = floor()
		plan.Optimal = plan.Guesses == 0 && plan.Objective <= plan.LowerBound*(1+schedule.OptimalWithin)
		plan.Unmet = unmetAtConfidence(plan)
	} else {
		ctx, cancel := pl.proofDeadline(ctx)
		defer cancel()
		plan.LowerBound = pl.lowerBound(ctx, problem.StatedRates(), schedule.Limits{}.Caps())
		plan.Unmet = pl.unmet(ctx, plan)
	}
	if _, err := checker.Check(pl.Graph, pl.Platform, plan); err != nil {
		return nil, fmt.Errorf("the solver's plan fails its check, which is a fault in Tierwise: %w", err)
	}
	plan.LowerBound = min(plan.LowerBound, plan.Objective) // the check allows for rounding
	if plan.Unmet != nil {
		return nil, &NoPlanError{Cause: plan.Unmet.Reason, Nearest: plan}
	}
	return plan, nil
}

// WriteMILP prints the program that the solver milp would solve, as an LP file.
func (p *Project) WriteMILP(w io.Writer, opts PlanOptions) error {
	if err := p.requireTasks(); err != nil {
		return err
	}
	problem, err := model.Compile(p.Graph, p.Platform, opts.Goal)
	if err != nil {
		return err
	}
	return milp.Write(w, problem, opts.Slot)
}
