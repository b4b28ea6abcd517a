package page

import (
	"fmt"

	"github.com/tierwise/tierwise/schedule"
)

// Search is the rounds of one run of a population solver.
type Search struct {
	Solver string
	Rounds []schedule.Round
}

// AddSearches adds convergence and diversity curves, if any search has rounds.
func (p *Page) AddSearches(searches ...Search) {
	var best, diversity []Series
	for _, s := range searches {
		if len(s.Rounds) == 0 {
			continue
		}
		b := Series{Name: s.Solver, Style: Line}
		d := Series{Name: s.Solver, Style: Line}
		for _, r := range s.Rounds {
			detail := fmt.Sprintf("round %d: %s", r.Round, r.Action)
			b.Add(Point{X: float64(r.Evaluations), Y: r.Best, Detail: detail})
			d.Add(Point{X: float64(r.Evaluations), Y: r.Diversity, Detail: detail})
		}
		best = append(best, b)
		diversity = append(diversity, d)
	}
	if best == nil {
		return
	}
	x := Axis{Label: "plans evaluated"}
	differing := Axis{Label: "tasks placed otherwise than in the best", Unit: Percent, FromZero: true}
	p.Sections = append(p.Sections, Section{
		Title: "The search",
		Note:  "Each curve is of the first seed.",
		Plots: []Plot{
			{Title: "Convergence", X: x, Y: Axis{Label: "best objective"}, Series: best},
			{Title: "Diversity", X: x, Y: differing, Series: diversity},
		},
	})
}
