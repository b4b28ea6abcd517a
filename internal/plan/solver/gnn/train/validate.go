package train

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
)

// The validation set has this many problems, or fewer if they have this many tasks in all.
const validationProblems, validationTasks = 160, 30_000

// A longer run has a larger set, so that no check is the best by luck: as many again for each of so many episodes.
const episodesPerSet = 3000

func (r *run) drawValidation() error {
	sets := min(4, max(1, r.Episodes/episodesPerSet))
	tasks := 0
	for len(r.validation) < sets*validationProblems && (tasks < sets*validationTasks || len(r.validation) < batch) {
		l, _, err := r.draw(stages-1, r.newRNG(forValidation, len(r.validation)))
		if err != nil {
			return err
		}
		r.validation = append(r.validation, l)
		tasks += l.Tasks()
	}
	return nil
}

// validate is the geometric mean, over the validation set, of the likeliest plan's objective over Greedy-TEC's.
func (r *run) validate(weights []float32) float64 {
	losses := make([]float64, len(r.validation))
	effort.Each(batch, func(worker int) {
		policy := gnn.NewPolicy(&gnn.Model{Variant: r.Variant, Weights: weights})
		for i := worker; i < len(losses); i += batch {
			l := r.validation[i]
			e := model.NewEvaluator(l.Problem)
			policy.Encode(l.Features)
			policy.Decode(e, nil, nil)
			losses[i] = lossOf(e.Score()) - l.greedy
		}
	})
	return math.Exp(mean(losses))
}

// correlation is the surrogate's mean rank correlation on the first problems of the validation set.
func (r *run) correlation() float64 {
	correlations := make([]float64, min(4*batch, len(r.validation)))
	effort.Each(batch, func(worker int) {
		for i := worker; i < len(correlations); i += batch {
			l := r.validation[i]
			correlations[i] = rank(r.workers[worker].critic, l, model.NewEvaluator(l.Problem), r.newRNG(forRanking, i))
		}
	})
	return mean(correlations)
}

// check validates the policy, and keeps its weights if they are the best yet.
func (r *run) check() Point {
	p := Point{
		Episode:    r.Episode,
		Stage:      1 + r.stageAt(max(0, r.Episode-1)),
		Validation: r.validate(r.Policy.Weights),
	}
	if r.Surrogate {
		p.Correlation = r.correlation()
	}
	if len(r.Curve) > 0 {
		p.Drawn = math.Exp(r.Drawn / float64(r.Episode-r.Curve[len(r.Curve)-1].Episode))
		r.Drawn = 0
	}
	if len(r.Best) == 0 || p.Validation < r.Lowest {
		r.Best = slices.Clone(r.Policy.Weights)
		r.Lowest = p.Validation
		r.Stale = 0
	} else if r.isSettled(max(0, r.Episode-1)) {
		r.Stale++
	}
	r.Curve = append(r.Curve, p)
	return p
}
