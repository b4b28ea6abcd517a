package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// OfComparison shows each solver's runs, with the best mean first.
func OfComparison(workflow string, c *schedule.Comparison) *Page {
	ranked := slices.DeleteFunc(slices.Clone(c.Solvers), func(s schedule.Standing) bool { return len(s.Runs) == 0 })
	slices.SortStableFunc(ranked, func(a, b schedule.Standing) int { return cmp.Compare(a.Mean, b.Mean) })
	p := &Page{
		Title: "Solvers on " + workflow, Answer: winner(ranked), IsBadNews: len(ranked) == 0,
		Units: unitsFor(each(ranked, func(s schedule.Standing) figures { return s.Figures })...),
	}
	p.Subtitle = sentences(objectiveSentence(c), budgetSentence(c))
	if len(ranked) > 0 {
		p.add(Section{
			Title: "The solvers", Note: standingsNote(c),
			Grids: []Grid{standingsGrid(ranked)}, Plots: []Plot{objectivePlot(c, ranked, p.Units)},
		})
	}
	p.add(noPlanSection(c))
	return p
}

// tie is the share by which two objectives may differ through rounding alone.
const tie = 1e-6

func winner(ranked []schedule.Standing) string {
	if len(ranked) == 0 {
		return "No solver found a plan."
	}
	first := ranked[0]
	takes := "Its plans take " + timeAndCost(first.Figures) + " on average."
	if len(ranked) == 1 {
		return sentences(first.Solver+" is the only solver with a plan.", takes)
	}
	tied := 1
	for tied < len(ranked) && ranked[tied].Mean <= first.Mean*(1+tie) {
		tied++
	}
	if tied > 1 {
		names := each(ranked[:tied], func(s schedule.Standing) string { return s.Solver })
		return fmt.Sprintf("%s tie for the best mean objective. The plans of %s take %s on average.",
			report.Series(names), first.Solver, timeAndCost(first.Figures))
	}
	second := ranked[1]
	wins := fmt.Sprintf("%s wins, with a mean objective %s below that of %s",
		first.Solver, percent(1-first.Mean/second.Mean), second.Solver)
	if second.Mean-first.Mean < math.Hypot(first.Spread, second.Spread) {
		wins += ", which is within the spread between seeds"
	}
	return sentences(wins+".", takes)
}

func objectiveSentence(c *schedule.Comparison) string {
	goal := schedule.Goal{Weights: c.Weights, TimeValue: c.TimeValue, Aim: c.Aim}
	const text = "The objective scores a plan, here %s, and lower is better. " +
		"It is a weighted sum of time, energy and cost, each divided by a typical value for this workflow."
	return sentences(fmt.Sprintf(text, report.GoalPhrase(goal)), sentences(report.TimeValueNotes(c.TimeValue)...))
}

func budgetSentence(c *schedule.Comparison) string {
	if c.TimeLimit > 0 {
		return "Each run had " + units.Seconds(c.TimeLimit) + "."
	}
	return "Each run had " + report.Count(c.Evaluations, "evaluation") + "."
}

func standingsNote(c *schedule.Comparison) string {
	bound := "the proven bound"
	if c.Guesses > 0 {
		bound = "the bound if the guesses hold"
	}
	return "Best, mean and spread are of the objective. The spread is its standard deviation between seeds, " +
		"and the gap is how far the mean is above " + bound + ". The other figures are means."
}

func standingsGrid(rows []schedule.Standing) Grid {
	return gridOf("",
		texts("solver", rows, func(s schedule.Standing) string { return s.Solver }),
		numbers("runs", Plain, rows, func(s schedule.Standing) float64 { return float64(len(s.Runs)) }),
		numbers("best", Plain, rows, func(s schedule.Standing) float64 { return s.Best }),
		numbers("mean", Plain, rows, func(s schedule.Standing) float64 { return s.Mean }),
		numbers("spread", Plain, rows, spreadOf),
		numbers("gap", Percent, rows, func(s schedule.Standing) float64 { return *cmp.Or(s.Gap, &none) }),
		numbers("time", Seconds, rows, func(s schedule.Standing) float64 { return s.Time }),
		numbers("energy", Joules, rows, func(s schedule.Standing) float64 { return orNone(s.Energy) }),
		numbers("cost", Money, rows, func(s schedule.Standing) float64 { return s.Cost }),
		numbers("solving", Solving, rows, func(s schedule.Standing) float64 { return s.SolveSeconds }),
	)
}

func spreadOf(s schedule.Standing) float64 {
	switch {
	case len(s.Runs) == 1:
		return none
	case s.Spread < tie*s.Mean:
		return 0
	}
	return s.Spread
}

func objectivePlot(c *schedule.Comparison, ranked []schedule.Standing, u Units) Plot {
	runs := Series{Name: "one seed", Style: Points}
	means := Series{Name: "mean", Style: Points}
	for i, s := range ranked {
		for _, run := range s.Runs {
			detail := fmt.Sprintf("seed %d: %s", run.Seed, timeAndCost(run.Figures))
			if run.Energy > 0 {
				detail += ", with " + u.energy(run.Energy)
			}
			runs.Add(Point{X: float64(i) - 0.1, Y: run.Objective, Detail: detail})
		}
		means.Add(Point{X: float64(i) + 0.1, Y: s.Mean})
	}
	series := []Series{runs, means}
	if c.LowerBound > 0 {
		ends := []Point{{X: -0.4, Y: c.LowerBound}, {X: float64(len(ranked)) - 0.6, Y: c.LowerBound}}
		name := "lower bound"
		if c.Guesses > 0 {
			name += ", if the guesses hold"
		}
		series = append(series, Series{Name: name, Style: Guide, Points: ends})
	}
	names := each(ranked, func(s schedule.Standing) string { return s.Solver })
	return Plot{X: Axis{Names: names}, Y: Axis{Label: "objective"}, Series: series}
}

func noPlanSection(c *schedule.Comparison) Section {
	section := Section{Title: "Runs that found no plan"}
	for _, s := range c.Solvers {
		if s.Failed > 0 {
			heading := fmt.Sprintf("%s found no plan in %s.", s.Solver, report.Count(s.Failed, "run"))
			section.Failures = append(section.Failures, Failure{Heading: heading, Output: s.Error})
		}
	}
	return section
}
