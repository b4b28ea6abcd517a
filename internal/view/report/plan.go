package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Plan prints which tasks go where, the three figures, and the saving against the device alone.
func Plan(w io.Writer, g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) error {
	var out strings.Builder
	if plan.Resume != nil {
		writeResume(&out, g, plan.Resume)
	}
	if len(plan.Tasks) == 0 {
		_, err := io.WriteString(w, out.String())
		return err
	}
	title := "Plan"
	if plan.Unmet != nil {
		title = "Nearest plan"
	}
	goal := GoalPhrase(plan.Goal()) + limitsPhrase(plan.Limits)
	fmt.Fprintf(&out, "%s for %s, %s", title, Count(len(plan.Tasks), "task"), goal)
	if plan.Solver != "" {
		fmt.Fprintf(&out, " (solver %s)", plain(plan.Solver))
	}
	out.WriteString("\n\n")
	uses := siteUses(g, p, plan)
	table(&out, siteRows(uses, plan))
	if showsFigures(plan) {
		table(&out, figureRows(p, plan))
	}
	for _, note := range planNotes(g, p, plan, uses) {
		out.WriteString(plain(note) + "\n")
	}
	if plan.Explanation != nil {
		writeExplanation(&out, p, plan)
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

// showsFigures leaves out figures that rest on guesses, unless money or a limit hangs on them.
func showsFigures(plan *schedule.Plan) bool {
	return !plan.Forecast.RestsOnGuesses() || plan.Cost > 0 || plan.Limits != schedule.Limits{}
}

// GoalPhrase says what a plan is made for, as in "for the least cost".
func GoalPhrase(goal schedule.Goal) string {
	switch {
	case goal.Aim == schedule.Cheapest:
		return "for the least cost"
	case goal.Aim == schedule.Fastest:
		return "for the least time"
	case goal.InMoney():
		return "weighing time against cost"
	}
	weights := goal.Weights
	for _, preset := range [][2]string{
		{"balanced", "balancing time, energy and cost"}, {"time", "for the least time"},
		{"energy", "for the least energy"}, {"cost", "for the least cost"},
	} {
		if named, _ := schedule.Prefer(preset[0]); named == weights {
			return preset[1]
		}
	}
	return fmt.Sprintf("weighing time %.2g, energy %.2g and cost %.2g", weights.Time, weights.Energy, weights.Cost)
}

// TimeValueNotes is empty for a goal that has no time value.
func TimeValueNotes(perHour *float64) []string {
	if perHour == nil {
		return nil
	}
	return []string{"An hour of waiting is taken to be worth " + units.Money(*perHour) + "; --time-value changes that."}
}

func limitsPhrase(limits schedule.Limits) string {
	var parts []string
	if limits.Deadline != nil {
		parts = append(parts, units.Seconds(*limits.Deadline))
	}
	if limits.EnergyCap != nil {
		parts = append(parts, units.Joules(*limits.EnergyCap))
	}
	if limits.Budget != nil {
		parts = append(parts, units.Money(*limits.Budget))
	}
	if parts == nil {
		return ""
	}
	return ", within " + Series(parts)
}

// knowsPower reports whether the platform says what its device draws.
func knowsPower(p *platform.Platform) bool {
	device := p.Only(platform.Device)
	return device != nil && device.Power != platform.Power{}
}

func energy(p *platform.Platform, joules float64) string {
	if !knowsPower(p) {
		return "unknown"
	}
	return units.Joules(joules)
}

func figureRows(p *platform.Platform, plan *schedule.Plan) [][]string {
	rows := [][]string{{"", "this plan"}}
	if plan.Forecast.RestsOnGuesses() {
		rows[0][1] = "if the guesses hold"
	}
	var alone schedule.Figures
	compare := plan.DeviceAlone != nil && len(p.Sites) > 1
	if compare {
		alone = *plan.DeviceAlone
		rows[0] = append(rows[0], "device alone", "saving")
	}
	add := func(name string, show func(float64) string, own, other float64) {
		row := []string{name, show(own)}
		if compare {
			row = append(row, show(other), saving(own, other, show))
		}
		rows = append(rows, row)
	}
	add("time", units.Seconds, plan.Time, alone.Time)
	if knowsPower(p) {
		add("energy", units.JoulesBeside(max(plan.Energy, alone.Energy)), plan.Energy, alone.Energy)
		if perJoule, known := p.Grams(1); known {
			add("CO2", units.Grams, perJoule*plan.Energy, perJoule*alone.Energy)
		}
	} else if p.Only(platform.Device) != nil {
		// Empty cells keep the columns of the rows below in line.
		rows = append(rows, append([]string{"energy", energy(p, 0)}, make([]string, len(rows[0])-2)...))
	}
	add("cost", units.Money, plan.Cost, alone.Cost)
	return rows
}

func saving(own, other float64, show func(float64) string) string {
	percent := 100 * (other - own) / other
	switch {
	case own == other || math.Abs(percent) < 0.5:
		return "none"
	case other == 0:
		return show(own) + " more"
	case percent < 0:
		return fmt.Sprintf("%.0f%% more", -percent)
	case own > 0 && percent >= 99.5:
		return "over 99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}

func leastCostNote(plan *schedule.Plan) string {
	limits := "this deadline"
	if plan.Limits.EnergyCap != nil { // a plan that uses more energy may cost less
		limits = "these limits"
	}
	return "No plan that meets " + limits + " costs less than " + units.MoneyAtMost(plan.LeastCost) + "."
}

func planNotes(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan, uses []*siteUse) (notes []string) {
	notes = forecastNotes(p, plan)
	if len(p.Sites) > 1 { // One site leaves nothing to buy time with.
		notes = append(notes, TimeValueNotes(plan.TimeValue)...)
	}
	if knowsPower(p) && showsFigures(plan) {
		notes = append(notes, "Energy is modelled from the device's watts.")
	}
	switch {
	case plan.Guesses > 0 || plan.Forecast.RestsOnGuesses(): // a bound proves nothing about what is unknown
	case plan.Optimal:
		notes = append(notes, "This is the best possible plan.")
	case plan.LeastCost > 0 && plan.Limits.Deadline != nil:
		notes = append(notes, leastCostNote(plan))
	case plan.LowerBound > 0 && plan.Unmet == nil:
		notes = append(notes, "It is at most "+share(plan.Objective/plan.LowerBound-1)+" above the best possible.")
	}
	if plan.Program != nil {
		notes = append(notes, programNotes(plan.Program)...)
	}
	if len(plan.Transfers) > 0 {
		notes = append(notes, traffic(g, p, plan))
	}
	if !plan.Forecast.RestsOnGuesses() {
		notes = append(notes, uptimeNotes(uses)...)
	}
	var idle []string
	for _, u := range uses {
		if u.tasks == 0 && u.site.Works() {
			idle = append(idle, u.site.PoolOrName())
		}
	}
	if len(idle) > 8 {
		idle = []string{Count(len(idle), "site")}
	}
	if idle != nil {
		notes = append(notes, "No tasks go to "+Series(idle)+".")
	}
	if note := StandInsNote(p); note != "" {
		notes = append(notes, note)
	}
	return notes
}

func programNotes(p *schedule.Program) []string {
	status := p.Status
	if p.Gap != nil {
		status += fmt.Sprintf(", with a gap of %.2f%%", 100**p.Gap)
	}
	notes := []string{fmt.Sprintf("The MILP has %s and slots of %s; %s ended as: %s.",
		Count(p.Variables, "variable"), units.Seconds(p.Slot), p.Solver, status)}
	if p.IdealNetwork {
		notes = append(notes, "It takes the network as ideal; the plan has been timed again on the shared one.")
	}
	if p.WarmStart {
		notes = append(notes, "It found nothing better than its warm start, which is this plan.")
	}
	return notes
}

// StandInsNote is "" if the platform has none.
func StandInsNote(p *platform.Platform) string {
	var names []string
	for _, s := range p.Sites {
		if s.Reach.Local {
			names = append(names, s.Name)
		}
	}
	if names == nil {
		return ""
	}
	return "Local stand-ins with example prices, so nothing is charged: " + Series(p.Abridger().Abridge(names)) + "."
}

func traffic(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) string {
	device := p.Only(platform.Device)
	var up, down, between float64
	for _, hop := range plan.Transfers {
		file, _ := g.File(hop.File)
		size := g.Files[file].Size
		switch {
		case device != nil && hop.From == device.Name:
			up += size
		case device != nil && hop.To == device.Name:
			down += size
		default:
			between += size
		}
	}
	if device == nil {
		return fmt.Sprintf("%s: %s.", Count(len(plan.Transfers), "transfer"), units.Bytes(between))
	}
	return fmt.Sprintf("%s: %s from %s, %s back to it, %s between other sites.",
		Count(len(plan.Transfers), "transfer"), units.Bytes(up), device.Name, units.Bytes(down), units.Bytes(between))
}
