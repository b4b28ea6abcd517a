package train

import (
	"math"
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// run is a State with the working memory that training needs.
type run struct {
	*State
	source     Source
	validation []example
	// Each problem of a batch has a worker, and a gradient for the policy and for the surrogate.
	workers                    [batch]worker
	gradients, criticGradients [][]float32
}

type worker struct {
	policy *gnn.Policy
	critic *gnn.Surrogate
	tapes  []gnn.Tape
}

// example is a problem, with the loss of Greedy-TEC's plan to measure others by.
type example struct {
	*gnn.Features
	greedy float64
}

// lossOf is the logarithm of the objective, so that a gain of 1% counts alike on every problem.
// Passing a limit or stranding a file adds a penalty.
func lossOf(s model.Score) float64 {
	return math.Log(s.Objective+1e-12) + 2*math.Log1p(s.Excess) + math.Log1p(float64(s.Stranded))
}

func (r *run) draw(stage int, rng *rand.Rand) (example, *model.Evaluator, error) {
	features, err := r.drawFeatures(stage, rng)
	if err != nil {
		return example{}, nil, err
	}
	e := model.NewEvaluator(features.Problem)
	list.Greedy(e, features.Goal.Weights)
	return example{features, lossOf(e.Score())}, e, nil
}

// drawFeatures passes over problems with more sites than the variant knows, unless the source seems to have no others.
func (r *run) drawFeatures(stage int, rng *rand.Rand) (_ *gnn.Features, unfit error) {
	const tries = 20
	for range tries {
		p, err := r.source(stage, rng)
		if err != nil {
			return nil, err
		}
		features, err := gnn.NewFeatures(p, r.Variant)
		if err == nil {
			return features, nil
		}
		unfit = err
	}
	return nil, unfit
}

func newRun(s *State, source Source) (*run, error) {
	r := &run{State: s, source: source}
	for i := range r.workers {
		policy := gnn.NewPolicy(&gnn.Model{Variant: s.Variant, Weights: s.Policy.Weights})
		r.workers[i] = worker{policy: policy, tapes: make([]gnn.Tape, s.Samples)}
		r.gradients = append(r.gradients, make([]float32, len(s.Policy.Weights)))
	}
	if s.Critic.Weights != nil {
		r.shareCritic(s.Critic.Weights)
	}
	if err := r.drawValidation(); err != nil {
		return nil, err
	}
	if len(s.Best) > 0 { // another release may have drawn another validation set
		s.Lowest = r.validate(s.Best)
	}
	return r, nil
}

// forEachInBatch does a job for each problem of a batch, on all cores.
func (r *run) forEachInBatch(job func(i int) error) error {
	var errs [batch]error
	effort.Each(batch, func(i int) { errs[i] = job(i) })
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) episode() error {
	var rewards, drawn [batch]float64
	err := r.forEachInBatch(func(i int) (err error) {
		rewards[i], drawn[i], err = r.computeGradients(i, r.newRNG(forEpisodes, r.Episode*batch+i))
		return err
	})
	if err != nil {
		return err
	}
	r.updateBaseline(rewards[:])
	r.Drawn += mean(drawn[:])
	r.Policy.step(r.gradients, r.rateAt(r.Episode))
	if r.Surrogate {
		r.Critic.step(r.criticGradients, r.rateAt(r.Episode)/2)
	}
	r.Episode++
	return nil
}

// computeGradients works out one problem's gradients. It returns the mean reward, and the true mean loss.
// Both are relative to Greedy-TEC.
func (r *run) computeGradients(i int, rng *rand.Rand) (reward, drawn float64, err error) {
	l, e, err := r.draw(r.stageAt(r.Episode), rng)
	if err != nil {
		return 0, 0, err
	}
	d := &r.workers[i]
	gradient := r.gradients[i]
	rewards := make([]float64, r.Samples)
	clear(gradient)
	if r.Surrogate {
		clear(r.criticGradients[i])
	}
	d.policy.Encode(l.Features)
	shared := r.sharedStart(d.policy, l, e, rng)
	for k := range rewards {
		solution := d.policy.DecodeAfter(shared, e, rng, &d.tapes[k])
		loss := lossOf(e.Score())
		drawn += (loss - l.greedy) / float64(r.Samples)
		if r.Surrogate {
			if k < refreshed {
				d.critic.Learn(r.criticGradients[i], l.Features, solution.Choice, loss)
			}
			loss = d.critic.Estimate(l.Features, solution.Choice)
		}
		rewards[k] = l.greedy - loss
	}
	entropy := r.entropyAt(r.Episode)
	for k, advantage := range r.advantages(rewards) {
		// A sum of n choices' gradients grows as the root of n, and large problems must not drown the rest.
		n := float64(max(1, d.tapes[k].Decisions()))
		scale := 1 / (math.Sqrt(n) * float64(r.Samples))
		d.policy.Reinforce(gradient, &d.tapes[k], scale*advantage, scale*entropy/math.Sqrt(n))
	}
	d.policy.Backpropagate(gradient)
	return mean(rewards), drawn, nil
}

// sharedStart gives, for every second problem of the general variant, the options of some first tasks in the
// likeliest plan. All its draws start with those. Otherwise the long tasks that come first decide which draw wins,
// and the short ones after them learn next to nothing.
func (r *run) sharedStart(policy *gnn.Policy, l example, e *model.Evaluator, rng *rand.Rand) (options []int32) {
	if r.Variant == gnn.Paper || rng.IntN(2) == 0 {
		return nil
	}
	likeliest := policy.Decode(e, nil, nil)
	for _, task := range l.Order()[:rng.IntN(l.Tasks())] {
		options = append(options, likeliest.Choice[task])
	}
	return options
}

// mean sums in a fixed order. gonum's stat.Mean does not, so with it a run would not repeat exactly.
func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}
