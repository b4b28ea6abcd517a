package tierwise

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/assign"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/run/outside"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Solver is a solver of your own, for PlanOptions.Own. It chooses where tasks run and in what
// order; Tierwise routes the files, times the plan and checks it. When ctx ends, it should return its
// best so far. That also happens once its Evaluations are spent.
type Solver func(ctx context.Context, p *Problem) (Assignment, error)

// Problem is what a Solver is given. It serves one goroutine.
type Problem struct {
	// Graph has the tasks, whose indexes are used throughout.
	Graph    *workflow.Graph
	Platform *platform.Platform
	Goal     schedule.Goal
	Seed     uint64
	// Evaluations, if above 0, is how many calls of Evaluate are answered.
	Evaluations int

	evaluator *model.Evaluator
	budget    *evaluationBudget
}

// ErrSpent is what Evaluate returns once it has answered as many calls as Evaluations allows.
var ErrSpent = outside.ErrSpent

// evaluationBudget is apart from Problem's fields, which a solver could change.
type evaluationBudget struct {
	// most is 0 if there is no limit.
	most, used int
	// stop ends the solver's context.
	stop context.CancelCauseFunc
}

func (b *evaluationBudget) isSpent() bool { return b.most > 0 && b.used == b.most }

func (b *evaluationBudget) take() error {
	if b.isSpent() {
		return ErrSpent
	}
	b.used++
	return nil
}

// Option is one way to run a task.
type Option struct {
	Site  string
	Cores float64
	// Figures are what the task itself takes there, apart from hops, waiting, cold starts and rent.
	schedule.Figures
}

// Assignment is a solver's answer.
type Assignment struct {
	// Choice holds, for each task, an index in its Options. Paired tasks must agree on the site.
	Choice []int
	// Order lists every task after its parents, and each starts as early as those before it allow.
	// Nil means the graph's Order.
	Order []int32
}

// Score is the price of an assignment.
type Score struct {
	schedule.Figures
	// Objective is to be made small. Excess is above 0 if the limits are passed, and says by how much.
	Objective, Excess float64
}

// Options lists the ways to run a task. There is at least one.
func (p *Problem) Options(task int32) (options []Option) {
	for _, o := range p.evaluator.OptionsOf(task) {
		options = append(options, Option{
			Site:    p.Platform.Sites[o.Site].Name,
			Cores:   o.Share,
			Figures: schedule.Figures{Time: o.Seconds, Energy: o.Energy, Cost: o.Cost},
		})
	}
	return options
}

// Evaluate prices an assignment, or says why it is no plan. Either counts as an evaluation.
func (p *Problem) Evaluate(a Assignment) (Score, error) {
	err := p.budget.take()
	if p.budget.isSpent() {
		p.budget.stop(ErrSpent)
	}
	if err != nil {
		return Score{}, err
	}
	return p.score(a)
}

func (p *Problem) score(a Assignment) (Score, error) {
	s, err := p.solution(a)
	if err != nil {
		return Score{}, err
	}
	score := p.evaluator.Evaluate(s)
	if score.Stranded > 0 {
		return Score{}, errNoRoute
	}
	return Score{score.Figures, score.Objective, score.Excess}, nil
}

func (p *Problem) solution(a Assignment) (*model.Solution, error) {
	e := p.evaluator
	tasks := e.Tasks()
	orderFits := a.Order == nil || len(a.Order) == tasks
	if len(a.Choice) != tasks || !orderFits {
		return nil, fmt.Errorf("an assignment needs a choice for each of the %d tasks, "+
			"and an order of them all or none", tasks)
	}
	s := e.NewSolution()
	copy(s.Order, a.Order)
	placed := make([]bool, tasks)
	unplaced := func(task int32) bool { return !placed[task] }
	for _, task := range s.Order {
		exists := 0 <= task && int(task) < tasks
		if !exists || placed[task] || slices.ContainsFunc(p.Graph.Parents(task), unplaced) {
			return nil, fmt.Errorf("the order has %d twice, before a parent, or although there is no such task", task)
		}
		first, end := e.OptionRange(task)
		choice := a.Choice[task]
		if choice < 0 || choice >= int(end-first) {
			return nil, fmt.Errorf("task %q has %d options, so none is number %d", e.Task(task).ID, end-first, choice)
		}
		placed[task] = true
		s.Choice[task] = first + int32(choice)
	}
	for task := range int32(tasks) {
		if err := assign.CheckPair(e.Problem, s, task); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// usesBuiltIn is false where a solver of the caller's has taken the name.
func (o *PlanOptions) usesBuiltIn(name string) bool { return o.Solver == name && o.Own[name] == nil }

// solverNamed finds one of the caller's solvers, or else one of ours. In that order, a solver that a later release adds
// cannot take a name that a program already uses.
func (o *PlanOptions) solverNamed(name string) (solver.Solver, error) {
	own, added := o.Own[name]
	switch {
	case o.Assign != nil:
		return o.Assign.solve, nil
	case !added:
		return solver.Named(name)
	case own == nil:
		return nil, errors.New("the solver " + name + " is nil")
	}
	return func(ctx context.Context, problem *model.Problem, opts solver.Options) (*model.Solution, error) {
		s, err := own.solve(ctx, problem, opts)
		if err != nil {
			return nil, fmt.Errorf("the solver %s: %w", name, err)
		}
		return s, nil
	}, nil
}

// solve calls a caller's solver as a built-in one is called, and checks its answer.
func (own Solver) solve(ctx context.Context, problem *model.Problem, opts solver.Options) (*model.Solution, error) {
	if _, timed := ctx.Deadline(); timed {
		opts.Evaluations = 0
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p := &Problem{
		Graph:       problem.Graph,
		Platform:    problem.Platform,
		Goal:        problem.Goal,
		Seed:        opts.Seed,
		Evaluations: opts.Evaluations,
		evaluator:   model.NewEvaluator(problem),
		budget:      &evaluationBudget{most: opts.Evaluations, stop: stop},
	}
	assignment, err := own(ctx, p)
	if err != nil {
		return nil, err
	}
	return p.solution(assignment)
}
