package page

import (
	"fmt"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
)

// LearningCurve shows a training.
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
