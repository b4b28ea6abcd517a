package hyper

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/schedule"
)

const (
	learningRate = 0.2
	// discount sets the scale of a stored table's values, so a change needs a new version of that file.
	discount = 0.3
	// greed is the odds of taking the action with the highest reward.
	greed = 0.5
)

// learner keeps a reward table.
type learner struct {
	table   *schedule.RewardTable
	actions []string
}

// entry finds a cell of the table. A new one starts at what usual rounds add up to, so that
// having been tried is no advantage in itself.
func (l learner) entry(s state, action int) *schedule.Reward {
	want := schedule.Reward{State: s.String(), Action: l.actions[action], Gain: usualReward / (1 - discount)}
	i := slices.IndexFunc(l.table.Rewards, func(r schedule.Reward) bool {
		return r.State == want.State && r.Action == want.Action
	})
	if i < 0 {
		i = len(l.table.Rewards)
		l.table.Rewards = append(l.table.Rewards, want)
	}
	return &l.table.Rewards[i]
}

// carryOver gives a state's untried actions the values of the state before it. A run has too few
// rounds to learn each state from nothing.
func (l learner) carryOver(from, to state) {
	for action := range l.actions {
		gain := l.entry(from, action).Gain
		if e := l.entry(to, action); e.Visits == 0 {
			e.Gain = gain
		}
	}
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
