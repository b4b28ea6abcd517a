package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

func signed(change, whole float64, show func(float64) string) string {
	switch {
	case math.Abs(change) <= 1e-9*whole:
		return "same"
	case change < 0:
		return "-" + show(-change)
	}
	return "+" + show(change)
}

func writeExplanation(out *strings.Builder, p *platform.Platform, plan *schedule.Plan) {
	why := plan.Explanation
	fmt.Fprintf(out, "\nTask %s runs on %s from %s to %s: %s.\n",
		plain(why.ID), plain(why.Site), units.Seconds(why.Start), units.Seconds(why.Finish), plain(why.Wait))
	if why.Slack == 0 {
		out.WriteString("It is on the critical path: any delay makes the plan longer.\n")
	} else {
		fmt.Fprintf(out, "What depends on it leaves it %s to spare.\n", units.Seconds(why.Slack))
	}
	if n := len(why.PairedWith); n > 3 {
		fmt.Fprintf(out, "It must share a site with %s, which move with it below.\n", Count(n, "other task"))
	} else if n > 0 {
		fmt.Fprintf(out, "It must share a site with %s, so they move together below.\n", plain(Series(why.PairedWith)))
	}
	rows := [][]string{{"moved to", "cores", "it takes", "time", "energy", "cost", "objective"}}
	var refusals [][]string
	for _, a := range foldAlternatives(p, why.Alternatives) {
		if a.Refused != "" {
			refusals = append(refusals, []string{"not " + a.sites + ":", a.Refused})
			continue
		}
		row := []string{
			a.sites, fmt.Sprint(a.Cores), units.Seconds(a.Seconds), signed(a.Change.Time, plan.Time, units.Seconds),
			signed(a.Change.Energy, plan.Energy, units.Joules), signed(a.Change.Cost, plan.Cost, units.Money),
			signed(*a.ObjectiveChange, plan.Objective, func(x float64) string { return share(x / plan.Objective) }),
		}
		if a.PassesLimits {
			row = append(row, "passes a limit")
		}
		rows = append(rows, row)
	}
	out.WriteString(verdict(plan, len(rows) > 1) + "\n\n")
	if len(rows) > 1 {
		table(out, rows)
	}
	table(out, refusals)
}

func verdict(plan *schedule.Plan, hasChoice bool) string {
	better := func(a schedule.Alternative) bool {
		return a.Refused == "" && !a.PassesLimits && *a.ObjectiveChange < -1e-6*plan.Objective
	}
	i := slices.IndexFunc(plan.Explanation.Alternatives, better)
	switch {
	case !hasChoice:
		return "It is there because it can run nowhere else."
	case plan.Unmet != nil:
		return "It is there in the nearest plan that was found; the table shows what a move would change."
	case i >= 0:
		return "The solver missed a gain: it would do better on " + plain(plan.Explanation.Alternatives[i].Site) + "."
	case plan.Limits != schedule.Limits{}:
		return "It is there because, with the rest of the plan kept, no move does better within the limits."
	}
	return "It is there because, with the rest of the plan kept, no move does better."
}

// foldedAlternative is the best of the moves, to members of one pool, that have one share or one refusal.
type foldedAlternative struct {
	schedule.Alternative
	sites string
}

func foldAlternatives(p *platform.Platform, all []schedule.Alternative) (folded []foldedAlternative) {
	type likeness struct {
		pool, refusal string
		cores         float64
	}
	abridger := p.Abridger()
	var order []likeness
	alike := map[likeness][]schedule.Alternative{}
	for _, a := range all {
		key := likeness{abridger.PoolOrName(a.Site), a.Refused, a.Cores}
		if alike[key] == nil {
			order = append(order, key)
		}
		alike[key] = append(alike[key], a)
	}
	for _, key := range order {
		moves := alike[key]
		if key.refusal != "" {
			var names []string
			for _, a := range moves {
				names = append(names, a.Site)
			}
			folded = append(folded, foldedAlternative{moves[0], Series(abridger.Abridge(names))})
			continue
		}
		best := slices.MinFunc(moves, compareMoves)
		sites := best.Site
		if len(moves) > 1 {
			sites += fmt.Sprintf(" (best of %d)", len(moves))
		}
		folded = append(folded, foldedAlternative{best, sites})
	}
	return folded
}

// compareMoves puts first the moves that keep to the limits, and of those, the one with the lower objective.
func compareMoves(a, b schedule.Alternative) int {
	switch {
	case a.PassesLimits == b.PassesLimits:
		return cmp.Compare(*a.ObjectiveChange, *b.ObjectiveChange)
	case a.PassesLimits:
		return 1
	}
	return -1
}
