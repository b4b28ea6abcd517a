package tierwise

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/schedule"
)

// CompareOptions say which solvers to compare. All get the goal and the budget of PlanOptions, whose
// Seed is the first of Seeds in a row.
type CompareOptions struct {
	PlanOptions
	Solvers []string
	Seeds   int
	// Progress, unless nil, is called before each run.
	Progress func(solver string, seed uint64)
}

// UsualEvaluations is the budget of each run in a comparison that gives none.
const UsualEvaluations = 50_000

// Compare runs each solver with each seed, one run at a time and each on all cores. A solver that
// makes no random choices runs once. When ctx ends, it returns the runs that were completed.
func (p *Project) Compare(ctx context.Context, opts CompareOptions) (*schedule.Comparison, error) {
	solvers, err := opts.findSolvers()
	if err != nil {
		return nil, err
	}
	if opts.TimeLimit > 0 {
		opts.Evaluations = 0
	} else if opts.Evaluations <= 0 {
		opts.Evaluations = UsualEvaluations
	}
	if opts.Evaluations > 0 && opts.Samples > opts.Evaluations {
		return nil, fmt.Errorf("%d samples are more than the %d evaluations that each run gets",
			opts.Samples, opts.Evaluations)
	}
	pl, err := p.newPlanner(opts.PlanOptions)
	if err != nil {
		return nil, err
	}
	c := &schedule.Comparison{
		Weights:     pl.problem.Goal.Weights,
		TimeValue:   pl.problem.Goal.TimeValue,
		Aim:         pl.problem.Goal.Aim,
		Evaluations: opts.Evaluations,
		TimeLimit:   opts.TimeLimit.Seconds(),
		Guesses:     p.guesses(),
		Solvers:     []schedule.Standing{},
	}
	floor := pl.lowerBound(ctx, pl.problem.StatedRates(), pl.problem.Caps)
	if !math.IsInf(floor, 1) {
		c.LowerBound = floor
	}
	for i, name := range opts.Solvers {
		pl.opts.Solver = name
		pl.solver = solvers[i]
		standing := pl.runSeeds(ctx, &opts, floor)
		summarize(&standing, c.LowerBound)
		if len(standing.Runs)+standing.Failed > 0 {
			c.Solvers = append(c.Solvers, standing)
		}
	}
	return c, nil
}

func (o *CompareOptions) findSolvers() ([]solver.Solver, error) {
	var solvers []solver.Solver
	for i, name := range o.Solvers {
		found, err := o.solverNamed(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(o.Solvers[:i], name) {
			return nil, fmt.Errorf("the solver %q is named twice", name)
		}
		solvers = append(solvers, found)
	}
	return solvers, nil
}

// seedsFor is how many runs a solver gets. One is enough if it makes no random choices.
func (o *CompareOptions) seedsFor(name string) int {
	family := solver.FamilyOf(name)
	takesLikeliestPlan := family == solver.Learned && o.Samples <= 1
	isBuiltIn := o.Own[name] == nil
	if isBuiltIn && (family == solver.List || takesLikeliestPlan) {
		return 1
	}
	return max(1, o.Seeds)
}

// runSeeds runs the planner's solver once for each of its seeds.
func (pl *planner) runSeeds(ctx context.Context, opts *CompareOptions, floor float64) schedule.Standing {
	name := pl.opts.Solver
	standing := schedule.Standing{Solver: name, Runs: []schedule.Trial{}}
	seeds := opts.seedsFor(name)
	for n := 0; n < seeds && ctx.Err() == nil; n++ {
		pl.opts.Seed = opts.seed() + uint64(n)
		if opts.Progress != nil {
			opts.Progress(name, pl.opts.Seed)
		}
		if opts.Rewards != nil { // Each run gets a copy, so that none learns from the one before.
			pl.opts.Rewards = &schedule.RewardTable{Rewards: slices.Clone(opts.Rewards.Rewards)}
		}
		if err := pl.addTrial(ctx, &standing, floor); err != nil {
			standing.Failed = seeds - len(standing.Runs)
			standing.Error = err.Error()
			break
		}
	}
	return standing
}

// addTrial makes one run. An error means that another seed would fare no better.
func (pl *planner) addTrial(ctx context.Context, s *schedule.Standing, floor float64) error {
	pl.began = time.Now()
	limited, cancel := pl.withTimeLimit(ctx)
	defer cancel()
	result, err := pl.solveAbove(ctx, limited, func() float64 { return floor })
	if ctx.Err() != nil {
		return nil // A run that was cut short does not count.
	}
	if _, noPlan := errors.AsType[*NoPlanError](err); noPlan {
		s.Failed++
		s.Error = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	s.Runs = append(s.Runs, schedule.Trial{
		Seed:         pl.opts.Seed,
		Objective:    result.plan.Objective,
		Figures:      result.plan.Figures,
		SolveSeconds: result.plan.SolveSeconds,
	})
	return nil
}

// summarize fills in the statistics of a solver's runs.
func summarize(s *schedule.Standing, floor float64) {
	if len(s.Runs) == 0 {
		return
	}
	var objectives, solveSeconds, times, energies, costs []float64
	for _, run := range s.Runs {
		objectives = append(objectives, run.Objective)
		solveSeconds = append(solveSeconds, run.SolveSeconds)
		times = append(times, run.Time)
		energies = append(energies, run.Energy)
		costs = append(costs, run.Cost)
	}
	s.Best = slices.Min(objectives)
	s.Mean = stat.Mean(objectives, nil)
	s.SolveSeconds = stat.Mean(solveSeconds, nil)
	s.Time = stat.Mean(times, nil)
	s.Energy = stat.Mean(energies, nil)
	s.Cost = stat.Mean(costs, nil)
	if slices.Max(objectives) > s.Best {
		s.Spread = stat.StdDev(objectives, nil)
	}
	if floor > 0 {
		s.Gap = new(max(0, s.Mean/floor-1))
	}
}
