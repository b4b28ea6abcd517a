// Package hyper holds two hyper-heuristics. Each round, they pick one of the population methods to
// go on with: HHSA at random, and HHRL by what it has learned of each.
package hyper

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
	"github.com/tierwise/tierwise/schedule"
)

const (
	// steepness makes a gain of 1% in a round worth 0.73, where none is worth 0.5.
	steepness    = 100
	learningRate = 0.2
	discount     = 0.8
	// greed is the odds of taking the action with the highest reward.
	greed = 0.5
)

// state is a band of the best objective's gap to its lower bound, and one of diversity.
type state struct{ gap, diversity string }

func (s state) String() string { return s.gap + "/" + s.diversity }

// stateOf goes by the gap, and not the objective itself, so that a table suits other problems.
func stateOf(objective, floor, diversity float64) state {
	s := state{gap: "far", diversity: "high"}
	switch {
	case objective <= floor*1.01:
		s.gap = "close"
	case objective <= floor*1.05:
		s.gap = "near"
	case objective <= floor*1.25:
		s.gap = "mid"
	}
	switch {
	case diversity < 0.05:
		s.diversity = "low"
	case diversity <= 0.10:
		s.diversity = "medium"
	}
	return s
}

// gainReward is equation 10, on the share by which a round has lowered the objective.
func gainReward(before, after float64) float64 {
	if before <= 0 {
		return 0.5
	}
	return 1 / (1 + math.Exp(-steepness*(before-after)/before))
}

// learner keeps a reward table.
type learner struct {
	table   *schedule.RewardTable
	actions []string
}

// entry finds a cell of the table. A new one starts at what rounds with no gain add up to, so that
// having been tried is no advantage in itself.
func (l learner) entry(s state, action int) *schedule.Reward {
	want := schedule.Reward{State: s.String(), Action: l.actions[action], Gain: gainReward(1, 1) / (1 - discount)}
	i := slices.IndexFunc(l.table.Rewards, func(r schedule.Reward) bool {
		return r.State == want.State && r.Action == want.Action
	})
	if i < 0 {
		i = len(l.table.Rewards)
		l.table.Rewards = append(l.table.Rewards, want)
	}
	return &l.table.Rewards[i]
}

// learn applies equations 11 and 12.
func (l learner) learn(from state, action int, reward, diversityChange float64, to state) {
	future := math.Inf(-1)
	for next := range l.actions {
		future = max(future, l.entry(to, next).Gain)
	}
	e := l.entry(from, action)
	e.Gain += learningRate * (reward + discount*future - e.Gain)
	e.Diversity = diversityChange
	e.Visits++
}

// choose takes the action whose sum of rewards, equation 13, is highest, or else one of the others.
func (l learner) choose(s state, rng *rand.Rand) int {
	best, highest := 0, math.Inf(-1)
	for _, action := range rng.Perm(len(l.actions)) { // ties fall at random
		e := l.entry(s, action)
		if e.Gain+e.Diversity > highest {
			best, highest = action, e.Gain+e.Diversity
		}
	}
	if rng.Float64() < greed {
		return best
	}
	return another(best, len(l.actions), rng)
}

func another(action, actions int, rng *rand.Rand) int {
	return (action + 1 + rng.IntN(actions-1)) % actions
}

// HHRL spends a run, and adds what it learns to table. floor is a lower bound on the objective.
func HHRL(r *swarm.Run, floor float64, table *schedule.RewardTable) {
	methods := swarm.Methods()
	l := learner{table: table}
	for _, m := range methods {
		l.actions = append(l.actions, m.Name())
	}
	objective := r.Best.Score.Objective
	diversity := r.Population.Diversity()
	for first := true; !r.Over(); first = false {
		if !first {
			transfer(r)
		}
		from := stateOf(objective, floor, diversity)
		action := l.choose(from, r.RNG)
		methods[action].Start(r)
		r.Round(methods[action])
		r.Report(l.actions[action], from.String())

		now := r.Best.Score.Objective
		spread := r.Population.Diversity()
		l.learn(from, action, gainReward(objective, now), spread-diversity, stateOf(now, floor, spread))
		objective, diversity = now, spread
	}
}
