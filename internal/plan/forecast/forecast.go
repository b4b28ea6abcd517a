// Package forecast plays a plan through many times, with runtimes drawn from what is known of them.
package forecast

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// There are as many draws as drawWork of the evaluator's work allows, within these bounds.
const fewestDraws, mostDraws, drawWork = 12, 1000, 3e6

// Of forecasts the solution that e has just evaluated, which keeps its sites and its order in every
// draw. A confidence above 0 adds the figures at that level. Equal inputs give an equal forecast.
func Of(e *model.Evaluator, s *model.Solution, confidence float64) *schedule.Forecast {
	p := e.Problem
	f := &schedule.Forecast{Confidence: confidence}
	counts := map[workflow.Basis]*int{
		workflow.Recorded: &f.Recorded, workflow.Fitted: &f.Fitted, workflow.Outdated: &f.Outdated,
		workflow.Stated: &f.Stated, workflow.Guessed: &f.Guessed,
	}
	unsure := false
	for task := range int32(p.Tasks()) {
		trust := p.Task(task).Trust()
		unsure = unsure || trust.Scatter+trust.Doubt > 0
		if counts[trust.Basis] != nil {
			*counts[trust.Basis]++
		}
	}
	outcomes := []schedule.Figures{e.Figures()}
	if unsure {
		outcomes = draw(p, s, min(max(int(drawWork/effort.Evaluation(p)), fewestDraws), mostDraws))
	}
	f.Median = quantile(outcomes, 0.5)
	f.P90 = quantile(outcomes, 0.9)
	if confidence > 0 {
		f.Confident = new(quantile(outcomes, confidence))
	}
	return f
}

func draw(p *model.Problem, s *model.Solution, draws int) []schedule.Figures {
	random := rand.New(rand.NewPCG(1, 1))
	// Recorded tasks share one doubt, which is how a whole run differs from the last.
	groups := map[string]int{"": 0}
	groupOf := make([]int, p.Tasks())
	for task := range int32(p.Tasks()) {
		if t := p.Task(task); t.Trust().Basis != workflow.Recorded {
			if _, known := groups[t.KindName()]; !known {
				groups[t.KindName()] = len(groups)
			}
			groupOf[task] = groups[t.KindName()]
		}
	}
	stretched, stretch := p.Stretched(s)
	e := model.NewEvaluator(stretched)
	shared := make([]float64, len(groups))
	outcomes := make([]schedule.Figures, draws)
	for i := range outcomes {
		for group := range shared {
			// Every second draw mirrors the last, which steadies the median.
			shared[group] = -shared[group]
			if i%2 == 0 {
				shared[group] = random.NormFloat64()
			}
		}
		for task, group := range groupOf {
			trust := p.Task(int32(task)).Trust()
			// An estimate is the mean of the task's own scatter, and the median of the shared doubt.
			own := trust.Scatter * (random.NormFloat64() - trust.Scatter/2)
			stretch(int32(task), math.Exp(min(own+trust.Doubt*shared[group], 20)))
		}
		outcomes[i] = e.Evaluate(s).Figures
	}
	return outcomes
}

// quantile takes each figure by itself. gonum's stat.Quantile picks the value one lower where the level
// falls between two, which would change the forecasts, and the plans that are made to a confidence.
func quantile(outcomes []schedule.Figures, level float64) schedule.Figures {
	of := func(figure func(schedule.Figures) float64) float64 {
		values := make([]float64, len(outcomes))
		for i, o := range outcomes {
			values[i] = figure(o)
		}
		slices.Sort(values)
		return values[min(int(level*float64(len(values))), len(values)-1)]
	}
	return schedule.Figures{
		Time:   of(func(f schedule.Figures) float64 { return f.Time }),
		Energy: of(func(f schedule.Figures) float64 { return f.Energy }),
		Cost:   of(func(f schedule.Figures) float64 { return f.Cost }),
	}
}
