package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
)

// refreshed is how many of a problem's draws also teach the surrogate. Random plans are far from
// good ones, so it must keep up with the policy.
const refreshed = 2

// shareCritic gives each worker a surrogate that reads the given weights.
func (r *run) shareCritic(weights []float32) {
	for i := range r.workers {
		r.workers[i].critic = gnn.NewSurrogate(r.Variant, weights, nil)
		r.criticGradients = append(r.criticGradients, make([]float32, len(weights)))
	}
}

// pretrain is Algorithm 1: it fits the surrogate to random plans, for half as many steps as the
// policy will take. If ctx ends, the state is left as it was.
func (r *run) pretrain(ctx context.Context) error {
	const plans = 4
	critic := learner{Weights: gnn.NewSurrogate(r.Variant, nil, r.newRNG(forWeights, 1)).Weights}
	r.shareCritic(critic.Weights)
	for step := 0; step < r.Episodes; step += 2 {
		err := r.forEachInBatch(func(i int) error {
			rng := r.newRNG(forSurrogate, step*batch+i)
			l, e, err := r.draw(rng.IntN(stages), rng)
			if err != nil {
				return err
			}
			clear(r.criticGradients[i])
			for range plans {
				s := randomPlan(l.Features, rng)
				r.workers[i].critic.Learn(r.criticGradients[i], l.Features, s.Choice, lossOf(e.Evaluate(s)))
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		critic.step(r.criticGradients, r.rateAt(step))
	}
	r.Critic = critic
	return nil
}

// randomPlan first draws a preference for each site, since plans with even odds are all much alike.
func randomPlan(features *gnn.Features, rng *rand.Rand) *model.Solution {
	preference := make([]float64, len(features.Sites))
	for site := range preference {
		preference[site] = math.Exp(2 * rng.NormFloat64())
	}
	s := features.NewSolution()
	copy(s.Order, features.Order())
	for task := range int32(features.Tasks()) {
		total := 0.0
		for option, end := features.OptionRange(task); option < end; option++ {
			odds := preference[features.Options[option].Site]
			total += odds
			draw := rng.Float64() * total
			if draw < odds {
				s.Choice[task] = option
			}
		}
	}
	for group := range int32(features.Groups.Len()) {
		tasks := features.Groups.At(group)
		for _, partner := range tasks[1:] {
			s.Choice[partner] = features.OptionAt(partner, features.Options[s.Choice[tasks[0]]].Site)
		}
	}
	return s
}

// rank returns how well the surrogate orders some new random plans of one problem.
func rank(critic *gnn.Surrogate, l example, e *model.Evaluator, rng *rand.Rand) float64 {
	var estimates, truths [24]float64
	for i := range truths {
		s := randomPlan(l.Features, rng)
		estimates[i] = critic.Estimate(l.Features, s.Choice)
		truths[i] = lossOf(e.Evaluate(s))
	}
	return spearman(estimates[:], truths[:])
}

// spearman is the correlation of two short lists' ranks, or 0 if either is constant.
func spearman(a, b []float64) float64 {
	correlation := stat.Correlation(centredRanks(a), centredRanks(b), nil)
	if math.IsNaN(correlation) {
		return 0
	}
	return correlation
}

// centredRanks counts, for each value, those below it less those above. So ties share their mean rank.
func centredRanks(values []float64) []float64 {
	ranks := make([]float64, len(values))
	for i, value := range values {
		for _, other := range values {
			ranks[i] += float64(cmp.Compare(value, other))
		}
	}
	return ranks
}
