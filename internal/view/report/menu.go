package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Menu prints plans, fastest first, as a numbered list to pick from.
func Menu(w io.Writer, p *platform.Platform, menu []*schedule.Plan) error {
	var out strings.Builder
	if len(menu) == 1 {
		fmt.Fprintf(&out, "Solver %s found nothing to trade: "+
			"of its plans, one is about the best on time, energy and cost alike.\n\n", plain(menu[0].Solver))
	}
	joules := energyColumn(p, menu)
	rows := [][]string{{"", "plan", "energy", "tasks", ""}}
	for i, plan := range menu {
		rows = append(rows, []string{
			fmt.Sprintf("%d.", i+1), units.Seconds(plan.Time) + " for " + units.Money(plan.Cost),
			joules(plan.Energy), TasksBySite(p, plan), strings.Join(Merits(p, menu, plan), ", "),
		})
	}
	table(&out, rows)
	if f := menu[0].Forecast; f.RestsOnGuesses() {
		const text = "These figures are no forecast: they rest on guesses for the runtime of %s. A run measures that.\n"
		fmt.Fprintf(&out, text, Count(f.Guessed, "task"))
	}
	if note := StandInsNote(p); note != "" {
		out.WriteString(plain(note) + "\n")
	}
	out.WriteString("To use one, give plan or run --pick NUMBER. It keeps to the limits that this menu was given.\n")
	_, err := io.WriteString(w, out.String())
	return err
}

// Merits names the figures on which a plan is the best of its menu.
func Merits(p *platform.Platform, menu []*schedule.Plan, plan *schedule.Plan) (merits []string) {
	leastEnergy := slices.MinFunc(menu, func(a, b *schedule.Plan) int { return cmp.Compare(a.Energy, b.Energy) })
	cheapest := slices.MinFunc(menu, func(a, b *schedule.Plan) int { return cmp.Compare(a.Cost, b.Cost) })
	if plan == menu[0] && len(menu) > 1 {
		merits = append(merits, "fastest")
	}
	if plan == cheapest && plan.Cost < menu[0].Cost {
		merits = append(merits, "cheapest")
	}
	if plan == leastEnergy && len(menu) > 1 && knowsPower(p) {
		merits = append(merits, "least energy")
	}
	return merits
}

// energyColumn shows the energy of all the plans in one unit.
func energyColumn(p *platform.Platform, menu []*schedule.Plan) func(float64) string {
	if !knowsPower(p) {
		return func(joules float64) string { return energy(p, joules) }
	}
	most := slices.MaxFunc(menu, func(a, b *schedule.Plan) int { return cmp.Compare(a.Energy, b.Energy) })
	return units.JoulesBeside(most.Energy)
}

// TasksBySite counts a plan's tasks on each site, or on each kind of site where that would be long.
func TasksBySite(p *platform.Platform, plan *schedule.Plan) string {
	tasks := map[string]int{}
	for _, row := range plan.Tasks {
		tasks[row.Site]++
	}
	var parts []string
	for _, entry := range p.Entries() {
		var used, count int
		for _, s := range entry {
			used += min(1, tasks[s.Name])
			count += tasks[s.Name]
		}
		switch first := entry[0]; {
		case count == 0:
		case first.Pool == "":
			parts = append(parts, fmt.Sprintf("%s %d", first.Name, count))
		default:
			parts = append(parts, fmt.Sprintf("%s %d on %s", first.Pool, count, Count(used, "VM")))
		}
	}
	if len(parts) <= 4 {
		return strings.Join(parts, ", ")
	}
	parts = nil
	for _, kind := range []platform.Kind{platform.Device, platform.VM, platform.Function} {
		var sites, count int
		var name string
		for _, s := range p.Sites {
			if s.Kind == kind && tasks[s.Name] > 0 {
				sites++
				count += tasks[s.Name]
				name = s.Name
			}
		}
		if sites == 1 {
			parts = append(parts, fmt.Sprintf("%s %d", name, count))
		} else if sites > 1 {
			parts = append(parts, fmt.Sprintf("%d on %s", count, Count(sites, string(kind))))
		}
	}
	return strings.Join(parts, ", ")
}
