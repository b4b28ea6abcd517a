package tierwise

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Solver is a solver of your own, for PlanOptions.Own. It chooses where tasks run and in what
// order; Tierwise routes the files, times the plan and checks it. When ctx ends, it should return its
// best so far.
type Solver func(ctx context.Context, p *Problem) (Assignment, error)

// Problem is what a Solver is given. It serves one goroutine.
type Problem struct {
	// Graph has the tasks, whose indexes are used throughout.
	Graph    *workflow.Graph
	Platform *platform.Platform
	Goal     schedule.Goal
	Seed     uint64
	// Evaluations, if above 0, is how many calls of Evaluate a fair comparison allows.
	Evaluations int

	evaluator *model.Evaluator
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
		options = append(options, Option{p.Platform.Sites[o.Site].Name, o.Share, schedule.Figures{Time: o.Seconds, Energy: o.Energy, Cost: o.Cost}})
	}
	return options
}

// Evaluate prices an assignment, or says why it is no plan.
func (p *Problem) Evaluate(a Assignment) (Score, error) {
	s, err := p.solution(a)
	if err != nil {
		return Score{}, err
	}
	score := p.evaluator.Evaluate(s)
	if score.Stranded > 0 {
		return Score{}, errStranded
	}
	return Score{score.Figures, score.Objective, score.Excess}, nil
}

func (p *Problem) solution(a Assignment) (*model.Solution, error) {
	e := p.evaluator
	s := e.NewSolution()
	placed := make([]bool, e.Tasks())
	if len(a.Choice) != e.Tasks() || a.Order != nil && len(a.Order) != e.Tasks() {
		return nil, fmt.Errorf("an assignment needs a choice for each of the %d tasks, and an order of them all or none", e.Tasks())
	}
	copy(s.Order, a.Order)
	for _, task := range s.Order {
		if task < 0 || int(task) >= e.Tasks() || placed[task] || slices.ContainsFunc(p.Graph.Parents(task), func(parent int32) bool { return !placed[parent] }) {
			return nil, fmt.Errorf("the order has %d twice, before a parent, or although there is no such task", task)
		}
		first, end := e.OptionRange(task)
		if a.Choice[task] < 0 || a.Choice[task] >= int(end-first) {
			return nil, fmt.Errorf("task %q has %d options, so none is number %d", e.Task(task).ID, end-first, a.Choice[task])
		}
		placed[task], s.Choice[task] = true, first+int32(a.Choice[task])
	}
	for task := range int32(e.Tasks()) {
		if twin, paired := p.Graph.Task(e.Task(task).SameSiteAs); paired && e.Options[s.Choice[twin]].Site != e.Options[s.Choice[task]].Site {
			return nil, fmt.Errorf("task %q must share its site with %q", e.Task(task).ID, e.Task(twin).ID)
		}
	}
	return s, nil
}

// solverNamed finds one of the caller's solvers, or one of ours.
func (o *PlanOptions) solverNamed(name string) (solver.Solver, error) {
	own, added := o.Own[name]
	switch {
	case !added:
		return solver.Named(name)
	case own == nil || slices.Contains(solver.Names(), name):
		return nil, errors.New("the solver " + name + " is nil, or has the name of one that is built in")
	}
	return func(ctx context.Context, problem *model.Problem, opts solver.Options) (s *model.Solution, err error) {
		p := &Problem{
			Graph: problem.Graph, Platform: problem.Platform, Goal: problem.Goal, Seed: opts.Seed, Evaluations: opts.Evaluations,
			evaluator: model.NewEvaluator(problem),
		}
		a, err := own(ctx, p)
		if err == nil {
			s, err = p.solution(a)
		}
		if err != nil {
			return nil, fmt.Errorf("the solver %s: %w", name, err)
		}
		return s, nil
	}, nil
}
