// Package hyper holds the hyper-heuristics. Each round, they pick one of the population methods to
// go on with: HHSA at random once one stalls, and HHRL by what it has learned of each.
package hyper

import (
	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
	"github.com/tierwise/tierwise/schedule"
)

// HHRL spends a run, and adds what it learns to table. floor is a lower bound on the objective.
func HHRL(r *swarm.Run, floor float64, table *schedule.RewardTable) {
	methods := swarm.Methods()
	l := learner{table: table}
	for _, m := range methods {
		l.actions = append(l.actions, m.Name())
	}
	var rewards rewarder
	objective := r.Best.Score.Objective
	diversity := r.Population.Diversity()
	eachRound(r, func() {
		from := stateOf(objective, floor, diversity)
		action := l.choose(from, r.RNG)
		act(r, methods[action], from.String())

		now := r.Best.Score.Objective
		spread := r.Population.Diversity()
		to := stateOf(now, floor, spread)
		l.carryOver(from, to)
		l.learn(from, action, rewards.reward(objective, now), spread-diversity, to)
		objective, diversity = now, spread
	})
}

// Random is a control for HHRL: the same rounds and transfer, with each action drawn at random.
func Random(r *swarm.Run) {
	methods := swarm.Methods()
	eachRound(r, func() { act(r, methods[r.RNG.IntN(len(methods))], "") })
}

// eachRound calls round until the budget is gone, with a transfer between calls.
func eachRound(r *swarm.Run, round func()) {
	for first := true; !r.Over(); first = false {
		if !first {
			transfer(r)
		}
		round()
	}
}

// act spends a round on a method.
func act(r *swarm.Run, m swarm.Method, state string) {
	m.Start(r)
	r.Round(m)
	r.Report(m.Name(), state)
}
