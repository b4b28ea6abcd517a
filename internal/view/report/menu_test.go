package report_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// planOn has a task on each of the given sites.
func planOn(figures schedule.Figures, sites ...string) *schedule.Plan {
	plan := &schedule.Plan{Solver: "auto", Figures: figures}
	for _, site := range sites {
		plan.Tasks = append(plan.Tasks, schedule.Placement{Site: site})
	}
	return plan
}

func printMenu(t *testing.T, p *platform.Platform, menu ...*schedule.Plan) output {
	t.Helper()
	return printed(t, func(w io.Writer) error { return report.Menu(w, p, menu) })
}

func TestAMenuNumbersItsPlansAndMarksTheBestAtEachFigure(t *testing.T) {
	p := threeSites()
	menu := []*schedule.Plan{
		planOn(schedule.Figures{Time: 10, Energy: 300, Cost: 2}, "big", "spare", "big"),
		planOn(schedule.Figures{Time: 20, Energy: 100, Cost: 1}, "big", "laptop", "big"),
		planOn(schedule.Figures{Time: 50, Energy: 900}, "laptop", "laptop", "laptop"),
	}
	out := printMenu(t, p, menu...)
	out.hasRow("1.", units.Seconds(10)+" for "+units.Money(2), units.Joules(300), "big 2, spare 1", "fastest")
	out.hasRow("2.", "laptop 1, big 2", "least energy")
	out.hasRow("3.", "laptop 3", "cheapest")
	out.says("--pick NUMBER")
	out.omits("nothing to trade")

	p.Sites[0].Power = platform.Power{}
	out = printMenu(t, p, menu...)
	out.hasRow("2.", "unknown")
	out.omits("least energy")
}

func TestAMenuOfOnePlanHasNothingToTrade(t *testing.T) {
	out := printMenu(t, threeSites(), planOn(schedule.Figures{Time: 10}, "laptop"))
	out.says("nothing to trade")
	out.omits("fastest", "cheapest", "least energy")
}

func TestAMenuCountsManySitesByKind(t *testing.T) {
	p := threeSites()
	used := []string{"laptop", "big", "big"}
	for i := range 4 {
		name := fmt.Sprint("vm", i)
		p.Sites = append(p.Sites, platform.NewSite(name, platform.VM))
		used = append(used, name)
	}
	printMenu(t, p, planOn(schedule.Figures{Time: 10}, used...)).hasRow("1.", "laptop 1, 6 on 5 vms")
}
