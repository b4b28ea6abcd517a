// Package list holds the solvers that place each task once and never move it.
package list

import (
	"errors"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/schedule"
)

// ErrNotLocal says that some task cannot run on the device.
var ErrNotLocal = errors.New("the device cannot run every task")

// added is what a trial adds to an objective with the given rates.
func added(p *model.Problem, rates schedule.Figures, t model.Trial) float64 {
	return rates.Dot(t.Added) + rates.Energy*p.IdleWatts*t.Added.Time
}

func earliestFinish(p *model.Problem) func(int32, *model.Option, model.Trial) Key {
	return func(_ int32, _ *model.Option, t model.Trial) Key { return Key{t.Done, added(p, p.Rates, t)} }
}

// HEFT takes tasks by falling upward rank and gives each the option, gaps included, on which it
// ends soonest. A task that writes results ends when they have been delivered.
func HEFT(e *model.Evaluator) *model.Solution {
	p := e.Problem
	return Build(e, Rule{Order: ByRank(p, UpwardRanks(p)), Route: model.Fastest, Rank: earliestFinish(p)})
}

// Local is HEFT on the device alone.
func Local(e *model.Evaluator) (*model.Solution, error) {
	p := e.Problem
	if p.Device == model.None {
		return nil, ErrNotLocal
	}
	lengths := make([]float64, p.Tasks())
	for task := range int32(p.Tasks()) {
		option := p.OptionAt(task, p.Device)
		if option == model.None {
			return nil, ErrNotLocal
		}
		lengths[task] = p.Options[option].Seconds
	}
	return Build(e, Rule{
		Order: ByRank(p, Ranks(p, lengths, 0, 0)), Rank: earliestFinish(p),
		Allow: func(_, option int32) bool { return p.Options[option].Site == p.Device },
	}), nil
}

// FIFO takes tasks in the order in which they become ready and gives each the site where it can
// start soonest, with as many cores as it can use there.
func FIFO(e *model.Evaluator) *model.Solution {
	p := e.Problem
	return Build(e, Rule{
		Order: p.Graph.Order, Route: model.Fastest,
		Allow: func(task, option int32) bool { return option == p.OptionAt(task, p.Options[option].Site) },
		Rank:  func(_ int32, _ *model.Option, t model.Trial) Key { return Key{t.Start, t.Done} },
	})
}

// Greedy takes tasks in topological order and gives each the option that adds least to the
// objective with the given weights. Ties go to the problem's own objective or, when time is all
// that counts, to the earliest finish.
func Greedy(e *model.Evaluator, weights schedule.Figures) *model.Solution {
	p := e.Problem
	rates := weights.Per(p.Reference)
	rule := Rule{Order: p.Graph.Order, Rank: func(_ int32, _ *model.Option, t model.Trial) Key {
		return Key{added(p, rates, t), added(p, p.Rates, t), t.Done}
	}}
	switch {
	case weights.Energy == 0 && weights.Cost == 0:
		rule.Route, rule.Rank = model.Fastest, earliestFinish(p)
	case weights.Time == 0:
		rule.Route = model.Cheapest
	}
	return Build(e, rule)
}
