// Package schedule holds what planning is asked for and what it gives back.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Goal is what makes one plan better than another.
type Goal struct {
	// Weights say how much each figure counts. They are scaled to sum to 1. With none, a deadline
	// alone asks for the cheapest plan, a budget or energy cap alone for the fastest, and anything
	// else for a balanced one.
	Weights Figures
	Limits  Limits
}

// Limits are hard caps on a plan's figures; nil sets none.
type Limits struct {
	// Deadline is in seconds.
	Deadline *float64 `json:"deadline,omitempty"`
	// EnergyCap is in joules.
	EnergyCap *float64 `json:"energy_cap,omitempty"`
	Budget    *float64 `json:"budget,omitempty"`
}

// Caps returns the limits as figures, with +Inf for none.
func (l Limits) Caps() Figures {
	orInf := func(limit *float64) float64 {
		if limit == nil {
			return math.Inf(1)
		}
		return *limit
	}
	return Figures{Time: orInf(l.Deadline), Energy: orInf(l.EnergyCap), Cost: orInf(l.Budget)}
}

// Prefer returns the weights named "balanced", "time", "energy" or "cost".
func Prefer(name string) (Figures, error) {
	switch name {
	case "balanced":
		return balanced, nil
	case "time":
		return fastest, nil
	case "energy":
		return Figures{Time: 0.005, Energy: 0.99, Cost: 0.005}, nil
	case "cost":
		return cheapest, nil
	}
	return Figures{}, fmt.Errorf("%q is not balanced, time, energy or cost", name)
}

var (
	balanced = Figures{Time: 0.34, Energy: 0.33, Cost: 0.33}
	fastest  = Figures{Time: 0.99, Energy: 0.005, Cost: 0.005}
	cheapest = Figures{Time: 0.005, Energy: 0.005, Cost: 0.99}
)

// Normalized returns the goal with its weights filled in and summing to 1.
func (g Goal) Normalized() (Goal, error) {
	w := g.Weights
	caps := g.Limits.Caps()
	sum := w.Time + w.Energy + w.Cost
	if !(min(w.Time, w.Energy, w.Cost) >= 0) || math.IsInf(sum, 0) {
		return g, errors.New("weights must be finite and not negative")
	}
	if !(min(caps.Time, caps.Energy, caps.Cost) >= 0) {
		return g, errors.New("a deadline, budget or energy cap cannot be negative")
	}
	timed := g.Limits.Deadline != nil
	spendCapped := g.Limits.Budget != nil || g.Limits.EnergyCap != nil
	switch {
	case math.Abs(sum-1) < 1e-12: // dividing again would only change the last digits
	case sum > 0:
		g.Weights = Figures{Time: w.Time / sum, Energy: w.Energy / sum, Cost: w.Cost / sum}
	case timed && !spendCapped:
		g.Weights = cheapest
	case spendCapped && !timed:
		g.Weights = fastest
	default:
		g.Weights = balanced
	}
	return g, nil
}

// Dot is the sum of the products of each figure with its counterpart.
func (f Figures) Dot(g Figures) float64 { return f.Time*g.Time + f.Energy*g.Energy + f.Cost*g.Cost }

// Per divides each figure by its counterpart, giving 0 where that is 0. Weights per reference
// are what one second, joule and unit of money add to the objective.
func (f Figures) Per(g Figures) Figures {
	per := func(a, b float64) float64 {
		if b == 0 {
			return 0
		}
		return a / b
	}
	return Figures{Time: per(f.Time, g.Time), Energy: per(f.Energy, g.Energy), Cost: per(f.Cost, g.Cost)}
}

// Or takes each limit that is not set from others.
func (l Limits) Or(others Limits) Limits {
	return Limits{
		Deadline:  cmp.Or(l.Deadline, others.Deadline),
		Budget:    cmp.Or(l.Budget, others.Budget),
		EnergyCap: cmp.Or(l.EnergyCap, others.EnergyCap),
	}
}
