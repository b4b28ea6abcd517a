// Package solver holds the table of solvers.
package solver

import (
	"context"
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/plan/solver/milp"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/schedule"
)

// Default names the solver used when none is asked for.
const Default = "auto"

// Local names the solver that uses the device alone.
const Local = "local"

// Options steer a solver.
type Options struct {
	Seed uint64
	// Effort scales the default effort; 0 means 1.
	Effort float64
	// Evaluations, unless 0, is the budget of a solver that searches.
	Evaluations int
	// Floor, unless nil, gives an objective that no plan can beat. It may block while that is proven.
	Floor func() float64
	// Trace, unless nil, hears of each round of a population solver.
	Trace func(schedule.Round)
	// Rewards, unless nil, is the table that hhrl starts from and adds to.
	Rewards *schedule.RewardTable
	// Program steers milp, and Solved, unless nil, hears how that went.
	Program milp.Options
	Solved  func(schedule.Program)
	// Model, unless nil, replaces the shipped one of msr-gnn, which takes the best of Samples plans.
	Model   *gnn.Model
	Samples int
}

// Solver proposes a solution. When ctx ends it returns its best so far, not an error. Unless ctx
// ends or has a deadline, equal problems and options give an equal solution.
type Solver func(ctx context.Context, p *model.Problem, opts Options) (*model.Solution, error)

func onePass(build func(*model.Evaluator) *model.Solution) Solver {
	return func(_ context.Context, p *model.Problem, _ Options) (*model.Solution, error) {
		return build(model.NewEvaluator(p)), nil
	}
}

func cancellable(build func(context.Context, *model.Evaluator) *model.Solution) Solver {
	return func(ctx context.Context, p *model.Problem, _ Options) (*model.Solution, error) {
		return build(ctx, model.NewEvaluator(p)), nil
	}
}

func greedy(weights schedule.Figures) Solver {
	return onePass(func(e *model.Evaluator) *model.Solution { return list.Greedy(e, weights) })
}

func greedyForGoal(e *model.Evaluator) *model.Solution { return list.Greedy(e, e.Goal.Weights) }

func auto(ctx context.Context, p *model.Problem, opts Options) (*model.Solution, error) {
	own := search.Options{Seed: opts.Seed, Effort: opts.Effort, Evaluations: opts.Evaluations, Floor: opts.Floor}
	return search.Solve(ctx, p, own), nil
}

func local(_ context.Context, p *model.Problem, _ Options) (*model.Solution, error) {
	return list.Local(model.NewEvaluator(p))
}

func msrGNN(ctx context.Context, p *model.Problem, opts Options) (*model.Solution, error) {
	if opts.Model == nil {
		shipped, err := gnn.Default()
		if err != nil {
			return nil, err
		}
		opts.Model = shipped
	}
	return gnn.Solve(ctx, p, opts.Model, opts.Samples, opts.Seed)
}

func exact(ctx context.Context, p *model.Problem, opts Options) (*model.Solution, error) {
	solution, program, err := milp.Solve(ctx, p, opts.Seed, opts.Program)
	if err == nil && opts.Solved != nil {
		opts.Solved(program)
	}
	return solution, err
}

// Family says what a solver's result depends on.
type Family uint8

// The families.
const (
	// List solvers give one plan, whatever the seed and the budget.
	List Family = iota
	// Search and Population solvers use both; the latter have rounds to trace.
	Search
	Population
	// Exact solvers run another program, for a time.
	Exact
	// Learned solvers use the seed only when they draw samples.
	Learned
)

// table lists every solver. A new one needs a function above and a row here.
var table = []struct {
	name   string
	family Family
	solve  Solver
}{
	{Default, Search, auto},
	{Local, List, local},
	{"fifo", List, onePass(list.FIFO)},
	{"min-min", List, cancellable(list.MinMin)},
	{"max-min", List, cancellable(list.MaxMin)},
	{"heft", List, onePass(list.HEFT)},
	{"greedy-tec", List, onePass(greedyForGoal)},
	{"greedy-t", List, greedy(schedule.Figures{Time: 1})},
	{"greedy-e", List, greedy(schedule.Figures{Energy: 1})},
	{"greedy-c", List, greedy(schedule.Figures{Cost: 1})},
	{"ga", Population, population(false, ga)},
	{"hybrid-ga", Population, population(true, ga)},
	{"pso", Population, population(false, pso)},
	{"fpso", Population, population(false, fpso)},
	{"aco", Population, population(false, aco)},
	{"hhsa", Population, population(false, hhsa)},
	{"hhrl", Population, population(false, hhrl)},
	{"random-hh", Population, population(false, randomActions)},
	{"climb", Population, population(false, climb)},
	{"msr-gnn", Learned, msrGNN},
	{"milp", Exact, exact},
}

// FamilyOf returns the family of a solver that Named knows.
func FamilyOf(name string) Family {
	for _, entry := range table {
		if entry.name == name {
			return entry.family
		}
	}
	return List
}

// Names lists the solvers, the default first.
func Names() []string {
	names := make([]string, len(table))
	for i, entry := range table {
		names[i] = entry.name
	}
	return names
}

// Named finds a solver.
func Named(name string) (Solver, error) {
	for _, entry := range table {
		if entry.name == name {
			return entry.solve, nil
		}
	}
	return nil, fmt.Errorf("there is no solver %q; choose from %s", name, strings.Join(Names(), ", "))
}
