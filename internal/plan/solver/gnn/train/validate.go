package train

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
)

// The validation set has this many problems, or fewer if they have this many tasks in all.
const validationProblems, validationTasks = 160, 30_000

func (r *run) drawValidation() error {
	for tasks := 0; len(r.validation) < validationProblems && (tasks < validationTasks || len(r.validation) < batch); {
		l, _, err := r.draw(stages-1, r.newRNG(forValidation, len(r.validation)))
		if err != nil {
			return err
		}
		r.validation = append(r.validation, l)
		tasks += l.Tasks()
	}
	return nil
}

// check scores the likeliest plans of the validation set, and keeps the weights if they are the best yet.
func (r *run) check() Point {
	losses := make([]float64, len(r.validation))
	correlations := make([]float64, min(4*batch, len(r.validation)))
	effort.Each(batch, func(worker int) {
		for i := worker; i < len(losses); i += batch {
			l := r.validation[i]
			e := model.NewEvaluator(r.validation[i].Problem)
			r.workers[worker].policy.Encode(l.Features)
			r.workers[worker].policy.Decode(e, nil, nil)
			losses[i] = lossOf(e.Score()) - l.greedy
			if r.Surrogate && i < len(correlations) {
				correlations[i] = rank(r.workers[worker].critic, l, e, r.newRNG(forRanking, i))
			}
		}
	})
	p := Point{
		Episode:     r.Episode,
		Stage:       1 + r.stageAt(max(0, r.Episode-1)),
		Validation:  math.Exp(mean(losses)),
		Correlation: mean(correlations),
	}
	if len(r.Curve) > 0 {
		p.Drawn = math.Exp(r.Drawn / float64(r.Episode-r.Curve[len(r.Curve)-1].Episode))
		r.Drawn = 0
	}
	if len(r.Best) == 0 || p.Validation < r.Lowest {
		r.Best = slices.Clone(r.Policy.Weights)
		r.Lowest = p.Validation
		r.Stale = 0
	} else if p.Stage == stages {
		r.Stale++
	}
	r.Curve = append(r.Curve, p)
	return p
}
