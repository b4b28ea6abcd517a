package page

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Menu is the plans that tradeoffs has found, fastest first.
type Menu struct {
	Workflow string
	Platform *platform.Platform
	Plans    []*schedule.Plan
	// Limits are those that it was asked to keep to.
	Limits schedule.Limits
	// Command gives the line that runs a plan, by its number.
	Command func(number int) string
}

// OfMenu shows the Pareto front.
func OfMenu(m Menu) *Page {
	p := &Page{Title: "Trade-offs for " + m.Workflow}
	p.Units = unitsFor(each(m.Plans, func(plan *schedule.Plan) figures { return plan.Figures })...)
	p.Answer = m.answer(p.Units)
	p.Subtitle = "No plan here is beaten by another on all of time, energy and cost. Energy and cost are modelled."
	if m.Plans[0].Guesses > 0 {
		p.Subtitle += " The figures rest on guesses for some runtimes or sizes, which a run measures."
	}
	p.Subtitle = sentences(p.Subtitle, report.StandInsNote(m.Platform))
	p.add(
		Section{Title: "The plans", Note: "Run a command in the folder where this menu was made.", Grids: m.grids()},
		Section{Title: "The Pareto front", Plots: m.plots()},
	)
	return p
}

func (m Menu) number(plan *schedule.Plan) int { return slices.Index(m.Plans, plan) + 1 }

func (m Menu) answer(u Units) string {
	limits := ", with no limits set"
	if m.Limits != (schedule.Limits{}) {
		limits = " within " + u.limits(m.Limits)
	}
	fastest := m.Plans[0]
	if len(m.Plans) == 1 {
		const text = "There is nothing to trade%s: one plan is about the best on every figure. It takes %s."
		return fmt.Sprintf(text, limits, timeAndCost(fastest.Figures))
	}
	answer := fmt.Sprintf("There are %s to choose from%s. The fastest, plan 1, takes %s",
		report.Count(len(m.Plans), "plan"), limits, timeAndCost(fastest.Figures))
	cheapest := slices.MinFunc(m.Plans, func(a, b *schedule.Plan) int { return cmp.Compare(a.Cost, b.Cost) })
	switch {
	case cheapest == fastest:
		return answer + ", and no other costs less."
	case cheapest.Cost == 0:
		return fmt.Sprintf("%s; plan %d is free, and takes %s.", answer, m.number(cheapest), spoken(cheapest.Time))
	}
	const text = "%s; the cheapest, plan %d, takes %s."
	return fmt.Sprintf(text, answer, m.number(cheapest), timeAndCost(cheapest.Figures))
}

func (m Menu) grids() []Grid {
	merits := func(plan *schedule.Plan) string { return strings.Join(report.Merits(m.Platform, m.Plans, plan), ", ") }
	grid := gridOf("",
		numbers("plan", Plain, m.Plans, func(plan *schedule.Plan) float64 { return float64(m.number(plan)) }),
		numbers("time", Seconds, m.Plans, func(plan *schedule.Plan) float64 { return plan.Time }),
		numbers("energy", Joules, m.Plans, func(plan *schedule.Plan) float64 { return orNone(plan.Energy) }),
		numbers("cost", Money, m.Plans, func(plan *schedule.Plan) float64 { return plan.Cost }),
		texts("best at", m.Plans, merits),
		texts("tasks", m.Plans, func(plan *schedule.Plan) string { return report.TasksBySite(m.Platform, plan) }),
		texts("to run it", m.Plans, func(plan *schedule.Plan) string { return m.Command(m.number(plan)) }).as(Copyable),
	)
	grid.TellsApart = true
	return []Grid{grid}
}

func (m Menu) plots() []Plot {
	against := func(title string, y Axis, figure func(*schedule.Plan) float64) Plot {
		series := Series{Style: Points}
		for _, plan := range m.Plans {
			number := strconv.Itoa(m.number(plan))
			detail := "plan " + number + "\n" + report.TasksBySite(m.Platform, plan)
			series.Add(Point{X: plan.Time, Y: figure(plan), Tag: number, Detail: detail})
		}
		y.FromZero = true
		return Plot{Title: title, X: Axis{Label: "time", Unit: Seconds}, Y: y, Series: []Series{series}}
	}
	cost := func(plan *schedule.Plan) float64 { return plan.Cost }
	energy := func(plan *schedule.Plan) float64 { return plan.Energy }
	plots := []Plot{against("Cost against time", Axis{Label: "cost", Unit: Money}, cost)}
	if slices.Max(each(m.Plans, energy)) > 0 {
		plots = append(plots, against("Energy against time", Axis{Label: "energy", Unit: Joules}, energy))
	}
	return plots
}
