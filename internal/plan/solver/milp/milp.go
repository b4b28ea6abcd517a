// Package milp states a problem as the MSR-GNN paper's time-indexed program, and has HiGHS, SCIP or
// CBC solve it.
//
// Slots count the use of cores, memory and supplies. Precedence and the objective keep to true times, so
// that a chain of short tasks is not stretched to a slot each. The answer is re-timed by the evaluator.
package milp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

const usualLimit = time.Minute

// Options steer the program.
type Options struct {
	// Slot is in seconds; 0 chooses one.
	Slot float64
	// Solver is "highs", "scip" or "cbc"; "" means the first of them on the PATH.
	Solver string
}

// prepared is a program with its warm start.
type prepared struct {
	*formulation
	first *model.Solution
	warm  []float64
}

func prepare(e *model.Evaluator, first *model.Solution, slot float64) (*prepared, error) {
	if !(slot >= 0) || math.IsInf(slot, 1) {
		return nil, errors.New("a slot must be a finite time above 0")
	}
	score := e.Evaluate(first)
	l := newLayout(e.Problem, score)
	l.slot = cmp.Or(slot, score.Time/usualSlots, 1)
	l.horizon = max(l.horizon, score.Time)
	if err := l.fit(slot > 0); err != nil {
		return nil, err
	}
	slots, length := l.fitToSlots(first)
	l.horizon = max(l.horizon, length) * (1 + 1e-9)
	if err := l.fit(true); err != nil {
		return nil, err
	}
	f := formulate(l)
	return &prepared{f, first, f.warmStart(first, slots)}, nil
}

// Write prints a problem's program as an LP file.
func Write(w io.Writer, p *model.Problem, slot float64) error {
	e := model.NewEvaluator(p)
	pr, err := prepare(e, firstPlan(e), slot)
	if err != nil {
		return err
	}
	legend := []string{
		fmt.Sprintf("Slots are %.6g s. The objective is %d times a plan's. The network is taken as ideal.",
			pr.slot, objectiveScale),
		"on_TASK_SITE_OPTION places a task, at_TASK_SITE_OPTION_SLOT starts it in a slot, " +
			"and start_TASK is in seconds.",
	}
	for i, s := range p.Sites {
		legend = append(legend, fmt.Sprintf("site %d: %+.100q", i, s.Name))
	}
	for task := range int32(p.Tasks()) {
		legend = append(legend, fmt.Sprintf("task %d: %+.100q", task, p.Task(task).ID))
	}
	return pr.write(w, legend)
}

// Solve returns the solver's answer in continuous time, or the warm start if that is no worse.
// Without a deadline on ctx the solver gets a minute.
func Solve(
	ctx context.Context, p *model.Problem, seed uint64, opts Options,
) (*model.Solution, schedule.Program, error) {
	b, err := findBackend(opts.Solver)
	if err != nil {
		return nil, schedule.Program{}, err
	}
	e := model.NewEvaluator(p)
	if _, timed := ctx.Deadline(); !timed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, usualLimit)
		defer cancel()
	}
	first := firstPlan(e)
	pr, err := prepare(e, first, opts.Slot)
	if err != nil {
		return nil, schedule.Program{}, err
	}
	better, err := b.solveWithoutSlots(ctx, e, pr, seed)
	if err != nil {
		return nil, schedule.Program{}, err
	}
	if smaller, err := prepare(e, better, opts.Slot); err == nil {
		pr = smaller
	}
	a, err := b.run(ctx, &pr.program, pr.warm, seed)
	if err != nil {
		return nil, schedule.Program{}, err
	}
	best := e.Best(append([]*model.Solution{pr.first}, pr.solutions(a.values)...)...)
	return best, schedule.Program{
		Solver: b.name, Status: a.status, Gap: a.gap,
		Slot: pr.slot, Variables: len(pr.columns), Constraints: len(pr.rows),
		IdealNetwork: p.Shared && len(p.Bundles) > 0, WarmStart: best == first,
	}, nil
}

// solveWithoutSlots improves a first plan by solving the program without its slots, which is far smaller. A
// better first plan in turn narrows the windows of the whole program.
func (b *backend) solveWithoutSlots(
	ctx context.Context, e *model.Evaluator, whole *prepared, seed uint64,
) (*model.Solution, error) {
	if whole.resources == nil {
		return whole.first, nil
	}
	until, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(until)/2)
	defer cancel()
	l := *whole.layout
	l.contested = make([]bool, len(l.Sites))
	f := formulate(&l)
	a, err := b.run(ctx, &f.program, f.warmStart(whole.first, make([]int, l.Tasks())), seed)
	return e.Best(append([]*model.Solution{whole.first}, f.solutions(a.values)...)...), err
}

// solutions reads the options from an answer, and offers them with each route, in the order of
// their starts and in that of their ranks.
func (f *formulation) solutions(values []float64) (solutions []*model.Solution) {
	if values == nil {
		return nil
	}
	choice := make([]int32, f.Tasks())
	earliness := make([]float64, f.Tasks())
	lengths := make([]float64, f.Tasks())
	for _, task := range f.Graph.Order {
		choice[task] = model.None
		for option, end := f.OptionRange(task); option < end; option++ {
			if f.chosen[option] != absent && values[f.chosen[option]] > 0.5 {
				choice[task] = option
				lengths[task] = f.seconds(&f.Options[option])
			}
		}
		if choice[task] == model.None {
			return nil // it is only the relaxation's answer
		}
		earliness[task] = -values[f.start[task]]
		for _, parent := range f.Graph.Parents(task) { // rounding may have put a child first
			earliness[task] = min(earliness[task], earliness[parent])
		}
	}
	latency, perByte := list.MeanHop(f.Problem)
	for _, ranks := range [][]float64{earliness, list.Ranks(f.Problem, lengths, latency, perByte)} {
		order := list.ByRank(f.Problem, ranks)
		for route := range model.Routes {
			routes := slices.Repeat([]model.Route{route}, f.Tasks())
			solutions = append(solutions, &model.Solution{Order: order, Choice: choice, Route: routes})
		}
	}
	return solutions
}
