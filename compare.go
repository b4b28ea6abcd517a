package tierwise

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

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
	solvers := make([]solver.Solver, len(opts.Solvers))
	for i, name := range opts.Solvers {
		var err error
		solvers[i], err = opts.solverNamed(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(opts.Solvers[:i], name) {
			return nil, fmt.Errorf("the solver %q is named twice", name)
		}
	}
	if opts.TimeLimit > 0 {
		opts.Evaluations = 0
	} else if opts.Evaluations <= 0 {
		opts.Evaluations = UsualEvaluations
	}
	if opts.Evaluations > 0 && opts.Samples > opts.Evaluations {
		return nil, fmt.Errorf("%d samples are more than the %d evaluations that each run gets", opts.Samples, opts.Evaluations)
	}
	pl, err := p.newPlanner(opts.PlanOptions)
	if err != nil {
		return nil, err
	}
	c := &schedule.Comparison{Weights: pl.problem.Goal.Weights, Evaluations: opts.Evaluations, TimeLimit: opts.TimeLimit.Seconds(), Solvers: []schedule.Standing{}}
	floor := pl.lower(ctx, pl.problem.Rates, pl.problem.Caps)
	if !math.IsInf(floor, 1) {
		c.LowerBound = floor
	}
	for i, name := range opts.Solvers {
		s := schedule.Standing{Solver: name, Runs: []schedule.Trial{}}
		seeds := max(1, opts.Seeds)
		if family := solver.FamilyOf(name); family == solver.List && opts.Own[name] == nil || family == solver.Learned && opts.Samples <= 1 {
			seeds = 1
		}
		pl.opts.Solver, pl.solver = name, solvers[i]
		for n := 0; n < seeds && ctx.Err() == nil; n++ {
			pl.opts.Seed = opts.seed() + uint64(n)
			if opts.Progress != nil {
				opts.Progress(name, pl.opts.Seed)
			}
			if opts.Rewards != nil { // no run may learn from the one before
				pl.opts.Rewards = &schedule.RewardTable{Rewards: slices.Clone(opts.Rewards.Rewards)}
			}
			if err := pl.addTrial(ctx, &s, floor); err != nil {
				s.Failed, s.Error = seeds-len(s.Runs), err.Error()
				break
			}
		}
		sumUp(&s, c.LowerBound)
		if len(s.Runs)+s.Failed > 0 {
			c.Solvers = append(c.Solvers, s)
		}
	}
	return c, nil
}

// addTrial makes one run. An error means that another seed would fare no better.
func (pl *planner) addTrial(ctx context.Context, s *schedule.Standing, floor float64) error {
	pl.began = time.Now()
	limited, cancel := pl.limited(ctx)
	defer cancel()
	result, err := pl.solveAbove(ctx, limited, func() float64 { return floor })
	_, noPlan := errors.AsType[*NoPlanError](err)
	switch plan := result.plan; {
	case ctx.Err() != nil:
	case noPlan:
		s.Failed, s.Error = s.Failed+1, err.Error()
	case err != nil:
		return err
	default:
		s.Runs = append(s.Runs, schedule.Trial{Seed: pl.opts.Seed, Objective: plan.Objective, Figures: plan.Figures, SolveSeconds: plan.SolveSeconds})
	}
	return nil
}

func sumUp(s *schedule.Standing, floor float64) {
	n := float64(len(s.Runs))
	for i, run := range s.Runs {
		if i == 0 || run.Objective < s.Best {
			s.Best = run.Objective
		}
		s.Mean = s.Mean + run.Objective/n
		s.SolveSeconds = s.SolveSeconds + run.SolveSeconds/n
		s.Time = s.Time + run.Time/n
		s.Energy = s.Energy + run.Energy/n
		s.Cost = s.Cost + run.Cost/n
	}
	for _, run := range s.Runs {
		s.Spread += (run.Objective - s.Mean) * (run.Objective - s.Mean) / max(1, n-1)
	}
	s.Spread = math.Sqrt(s.Spread)
	if floor > 0 && n > 0 {
		s.Gap = new(max(0, s.Mean/floor-1))
	}
}
