package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
	"github.com/tierwise/tierwise/internal/view/report"
)

// OfTraining shows a training that has had so many episodes.
func OfTraining(model string, episodes int, curve []train.Point) *Page {
	p := &Page{Title: "Training of " + model, Answer: "No policy has been checked yet."}
	if len(curve) == 0 {
		return p
	}
	best := slices.MinFunc(curve, func(a, b train.Point) int { return cmp.Compare(a.Validation, b.Validation) })
	const text = "After %s, the best policy's objective is %s that of greedy-tec. It began %s."
	p.Answer = fmt.Sprintf(text,
		report.Count(episodes, "episode"), aboveOrBelow(best.Validation), aboveOrBelow(curve[0].Validation))
	p.Subtitle = fmt.Sprintf("Those are means over the validation set. The best is from episode %d.", best.Episode)
	p.add(LearningCurve(curve))
	return p
}

func aboveOrBelow(ratio float64) string {
	if ratio > 1 {
		return percent(ratio-1) + " above"
	}
	return percent(1-ratio) + " below"
}

// LearningCurve plots the checks of a training.
func LearningCurve(curve []train.Point) Section {
	validation := Series{Name: "validation set", Style: Marked}
	drawn := Series{Name: "draws in training", Style: Line}
	surrogate := Series{Name: "surrogate", Style: Marked}
	last := 0.0
	for _, p := range curve {
		last = float64(p.Episode)
		validation.Add(Point{X: last, Y: p.Validation - 1, Detail: fmt.Sprint("stage ", p.Stage)})
		if p.Drawn > 0 {
			drawn.Add(Point{X: last, Y: p.Drawn - 1})
		}
		if p.Correlation != 0 {
			surrogate.Add(Point{X: last, Y: p.Correlation})
		}
	}
	x := Axis{Label: "episode", FromZero: true}
	s := Section{Title: "The learning curve", Note: "Lower is better.", Plots: []Plot{{
		X: x, Y: Axis{Label: "objective against greedy-tec", Unit: Percent},
		Series: []Series{validation, drawn, {Name: "greedy-tec", Style: Guide, Points: []Point{{}, {X: last}}}},
	}}}
	if surrogate.Points != nil {
		s.Plots = append(s.Plots, Plot{X: x, Y: Axis{Label: "rank correlation"}, Series: []Series{surrogate}})
	}
	return s
}
