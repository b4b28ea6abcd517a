package train

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
)

// refreshed is how many of a problem's draws also teach the surrogate. Random plans are far from
// good ones, so it must keep up with the policy.
const refreshed = 2

func (r *run) seatCritic(weights []float32) {
	for i := range r.desks {
		r.desks[i].critic = gnn.NewSurrogate(r.Variant, weights, nil)
		r.criticGradients = append(r.criticGradients, make([]float32, len(weights)))
	}
}

// pretrain is Algorithm 1: it fits the surrogate to random plans, for half as many steps as the
// policy will take. If ctx ends, the state is left as it was.
func (r *run) pretrain(ctx context.Context) error {
	const plans = 4
	critic := learner{Weights: gnn.NewSurrogate(r.Variant, nil, r.dice(forWeights, 1)).Weights}
	r.seatCritic(critic.Weights)
	for step := 0; step < r.Episodes; step += 2 {
		if err := r.atEachDesk(func(i int) error {
			dice := r.dice(forSurrogate, step*batch+i)
			l, e, err := r.draw(dice.IntN(stages), dice)
			if err != nil {
				return err
			}
			clear(r.criticGradients[i])
			for range plans {
				s := randomPlan(l.Scene, dice)
				r.desks[i].critic.Learn(r.criticGradients[i], l.Scene, s.Choice, lossOf(e.Evaluate(s)))
			}
			return ctx.Err()
		}); err != nil {
			return err
		}
		critic.step(r.criticGradients, r.rateAt(step))
	}
	r.Critic = critic
	return nil
}

// randomPlan first draws a liking for each site, since plans with even odds are all much alike.
func randomPlan(scene *gnn.Scene, dice *rand.Rand) *model.Solution {
	liking := make([]float64, len(scene.Sites))
	for site := range liking {
		liking[site] = math.Exp(2 * dice.NormFloat64())
	}
	s := scene.NewSolution()
	copy(s.Order, scene.Order())
	for task := range int32(scene.Tasks()) {
		total := 0.0
		for option, end := scene.OptionRange(task); option < end; option++ {
			odds := liking[scene.Options[option].Site]
			total += odds
			if dice.Float64()*total < odds {
				s.Choice[task] = option
			}
		}
	}
	for group := range int32(scene.Groups.Len()) {
		tasks := scene.Groups.At(group)
		for _, twin := range tasks[1:] {
			s.Choice[twin] = scene.OptionAt(twin, scene.Options[s.Choice[tasks[0]]].Site)
		}
	}
	return s
}

// rank returns how well the surrogate orders some new random plans of one problem.
func rank(critic *gnn.Surrogate, l lesson, e *model.Evaluator, dice *rand.Rand) float64 {
	var estimates, truths [24]float64
	for i := range truths {
		s := randomPlan(l.Scene, dice)
		estimates[i], truths[i] = critic.Estimate(l.Scene, s.Choice), lossOf(e.Evaluate(s))
	}
	return spearman(estimates[:], truths[:])
}

// spearman is the correlation of two short lists' ranks, or 0 if either is constant.
func spearman(a, b []float64) float64 {
	centred := func(values []float64, i int) (rank float64) { // ties share their mean rank
		for _, v := range values {
			if v < values[i] {
				rank++
			} else if v > values[i] {
				rank--
			}
		}
		return rank
	}
	var ab, aa, bb float64
	for i := range a {
		x := centred(a, i)
		y := centred(b, i)
		ab = ab + x*y
		aa = aa + x*x
		bb = bb + y*y
	}
	if aa*bb == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}
