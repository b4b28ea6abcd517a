package page

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// OfMenu shows the Pareto front.
func OfMenu(workflow string, menu []*schedule.Plan) *Page {
	table := [][]string{{"pick", "time", "energy (modelled)", "cost"}}
	cost := Series{Name: "plans", Style: Points}
	energy := Series{Name: "plans", Style: Points}
	metered, most := false, 0.0
	for _, plan := range menu {
		most = max(most, plan.Energy)
	}
	for i, plan := range menu {
		number := strconv.Itoa(i + 1)
		joules := "unknown"
		if plan.Energy > 0 {
			metered, joules = true, units.JoulesBeside(most)(plan.Energy)
		}
		table = append(table, []string{number, units.Seconds(plan.Time), joules, units.Money(plan.Cost)})
		cost.Add(Point{X: plan.Time, Y: plan.Cost, Tag: number, Detail: "--pick " + number})
		energy.Add(Point{X: plan.Time, Y: plan.Energy, Tag: number, Detail: "--pick " + number})
	}
	time := Axis{Label: "time", Unit: Seconds}
	front := Section{Title: "The Pareto front", Note: "No plan here is beaten by another on all of time, energy and cost.", Table: table, Plots: []Plot{
		{Title: "Cost against time", X: time, Y: Axis{Label: "cost", Unit: Money, FromZero: true}, Series: []Series{cost}},
	}}
	if metered {
		front.Plots = append(front.Plots, Plot{Title: "Energy against time", X: time, Y: Axis{Label: "energy", Unit: Joules, FromZero: true}, Series: []Series{energy}})
	}
	return &Page{Title: "Trade-offs for " + workflow, Subtitle: report.Count(len(menu), "plan"), Sections: []Section{front}}
}

// OfComparison shows each solver's runs.
func OfComparison(workflow string, c *schedule.Comparison) *Page {
	table := [][]string{{"solver", "runs", "best", "mean", "spread", "time", "cost", "solving"}}
	solvers := Axis{}
	runs := Series{Name: "one seed", Style: Points}
	means := Series{Name: "mean", Style: Points}
	for i, s := range c.Solvers {
		solvers.Names = append(solvers.Names, s.Solver)
		if len(s.Runs) == 0 {
			table = append(table, []string{s.Solver, "0", "no plan", "", "", "", "", ""})
			continue
		}
		table = append(table, []string{
			s.Solver, strconv.Itoa(len(s.Runs)), short(s.Best), short(s.Mean), short(s.Spread), units.Seconds(s.Time), units.Money(s.Cost), units.Seconds(s.SolveSeconds),
		})
		for _, run := range s.Runs {
			runs.Add(Point{X: float64(i) - 0.1, Y: run.Objective, Detail: fmt.Sprintf("seed %d: %s", run.Seed, report.Figures(run.Figures))})
		}
		means.Add(Point{X: float64(i) + 0.1, Y: s.Mean})
	}
	series := []Series{runs, means}
	if c.LowerBound > 0 {
		series = append(series, Series{Name: "lower bound", Style: Guide, Points: []Point{{X: -0.4, Y: c.LowerBound}, {X: float64(len(c.Solvers)) - 0.6, Y: c.LowerBound}}})
	}
	return &Page{Title: "Solvers on " + workflow, Subtitle: "A lower objective is better.", Sections: []Section{
		{Title: "The objective", Table: table, Plots: []Plot{{X: solvers, Y: Axis{Label: "objective"}, Series: series}}},
	}}
}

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
	if x := (Axis{Label: "plans evaluated"}); best != nil {
		p.Sections = append(p.Sections, Section{Title: "The search", Note: "Each curve is of the first seed.", Plots: []Plot{
			{Title: "Convergence", X: x, Y: Axis{Label: "best objective"}, Series: best},
			{Title: "Diversity", X: x, Y: Axis{Label: "tasks placed otherwise than in the best", Unit: Percent, FromZero: true}, Series: diversity},
		}})
	}
}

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

// AddFits adds the runtime fits of the first kinds that have any.
func (p *Page) AddFits(summary *learn.Summary) {
	const mostPlots, mostRows = 12, 60
	s := Section{Title: "Runtime fits", Table: [][]string{{"kind", "samples", "runtime at speed 1", "RMSE", "R²"}}}
	for _, k := range summary.Kinds {
		f := k.Runtime
		if f == nil || len(s.Table) > mostRows {
			continue
		}
		explained := "–"
		if f.R2 != nil {
			explained = fmt.Sprintf("%.2f", *f.R2)
		}
		s.Table = append(s.Table, []string{k.Kind, strconv.Itoa(f.Samples), report.Formula(f, units.Seconds), units.Seconds(f.RMSE), explained})
		if f.Samples > 1 && len(s.Plots) < mostPlots {
			s.Plots = append(s.Plots, fitPlot(k.Kind, f))
		}
	}
	if len(s.Table) > 1 {
		p.Sections = append(p.Sections, s)
	}
}

func fitPlot(kind string, f *learn.FitSummary) Plot {
	samples := Series{Name: "tasks", Style: Points}
	line := Series{Name: "fit", Style: Line}
	band := Series{Name: "90% interval", Style: Band}
	for _, p := range f.Points {
		samples.Add(Point{X: p.X, Y: p.Y})
	}
	for _, at := range f.Course {
		line.Add(Point{X: at.X, Y: at.Y})
		band.Add(Point{X: at.X, Y: at.Low})
	}
	for _, at := range slices.Backward(f.Course) {
		band.Add(Point{X: at.X, Y: at.High})
	}
	return Plot{Title: kind, X: Axis{Label: "inputs", Unit: Bytes, FromZero: true}, Y: Axis{Label: "runtime", Unit: Seconds, FromZero: true}, Series: []Series{samples, line, band}}
}
