package search

import (
	"context"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/schedule"
)

// reachLimits searches without the limits, for each preference that might keep to them, until one
// does. A penalty alone is a poor guide to the very edge of what is possible, and a user who has seen
// the fastest plan must not be told that its time cannot be met.
func (s *searcher) reachLimits(ctx context.Context, starts *shortlist, opts Options) {
	preferences := s.preferences()
	for i, weights := range preferences {
		if ctx.Err() != nil || starts.best().score.Excess == 0 {
			return
		}
		// The weights are the goal's own or named ones, so they are valid.
		unlimited, _ := s.WithGoal(schedule.Goal{Weights: weights})
		// One share of the time is left for the search within the limits.
		part, cancel := effort.ShareOfTime(ctx, len(preferences)-i+1)
		solution := Solve(part, unlimited, Options{Seed: opts.Seed, Effort: opts.Effort})
		cancel()
		solution.RouteRates = &unlimited.Rates
		starts.add(s, s.scored([]*model.Solution{solution})...)
	}
}

// preferences lists the weights that favour each limited figure, after the goal's own if there are several.
func (s *searcher) preferences() (list []schedule.Figures) {
	for _, limit := range []struct {
		name string
		most float64
	}{{"time", s.Caps.Time}, {"energy", s.Caps.Energy}, {"cost", s.Caps.Cost}} {
		if !math.IsInf(limit.most, 1) {
			weights, _ := schedule.Prefer(limit.name)
			list = append(list, weights)
		}
	}
	if len(list) > 1 && !slices.Contains(list, s.Goal.Weights) {
		list = slices.Insert(list, 0, s.Goal.Weights)
	}
	return list
}
