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
	p, err := r.source(stage, rng)
	if err != nil {
		return example{}, nil, err
	}
	features, err := gnn.NewFeatures(p, r.Variant)
	e := model.NewEvaluator(p)
	list.Greedy(e, p.Goal.Weights)
	return example{features, lossOf(e.Score())}, e, err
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
	return r, r.drawValidation()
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
	const memory = 0.9
	r.Baseline = memory*r.Baseline + (1-memory)*mean(rewards[:])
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
	for k := range rewards {
		solution := d.policy.Decode(e, rng, &d.tapes[k])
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
	entropy := r.Entropy
	if r.Decay {
		entropy *= 1 - float64(r.Episode)/float64(r.Episodes)
	}
	for k, advantage := range r.advantages(rewards) {
		// A sum of n choices' gradients grows as the root of n, and large problems must not drown the rest.
		n := float64(max(1, d.tapes[k].Decisions()))
		scale := 1 / (math.Sqrt(n) * float64(r.Samples))
		d.policy.Reinforce(gradient, &d.tapes[k], scale*advantage, scale*entropy/math.Sqrt(n))
	}
	d.policy.Backpropagate(gradient)
	return mean(rewards), drawn, nil
}

// advantages is equation 19, in units of the group's spread; or Algorithm 2's one for all.
func (s *State) advantages(rewards []float64) []float64 {
	// leastSpread keeps tiny differences from being scaled up.
	const leastSpread = 0.02
	centre := mean(rewards)
	square := 0.0
	advantages := make([]float64, len(rewards))
	for _, reward := range rewards {
		square += (reward - centre) * (reward - centre) / float64(len(rewards))
	}
	for k, reward := range rewards {
		advantages[k] = (reward - centre) / (math.Sqrt(square) + leastSpread)
		if s.MovingBaseline {
			advantages[k] = centre - s.Baseline
		}
	}
	return advantages
}

// mean sums in a fixed order. gonum's stat.Mean does not, so with it a run would not repeat exactly.
func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}
