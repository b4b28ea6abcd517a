package page_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/test/browser"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func TestPlansThatAreNearlyAlikeAreToldApart(t *testing.T) {
	menu := page.Menu{
		Platform: platform.Identical(1), Command: func(number int) string { return fmt.Sprint("pick ", number) },
		Limits: schedule.Limits{Deadline: new(3600.0), EnergyCap: new(36000.0)},
	}
	for _, f := range []schedule.Figures{
		{Time: 600, Cost: 5}, {Time: 1800.1, Cost: 2.004}, {Time: 1800.4, Cost: 2.001},
		{Time: 1850, Cost: 1.95}, {Time: 1900, Cost: 1.9}, {Time: 3500, Energy: 7200, Cost: 1},
	} {
		menu.Plans = append(menu.Plans, &schedule.Plan{Figures: f})
	}
	tab := open(t, page.OfMenu(menu))
	expectIn(t, tab.Text("#answer"), "6 plans", "a deadline of 1 h and an energy cap of 10 Wh",
		"plan 1, takes 10 min and $5.00", "the cheapest, plan 6")
	plans := tab.TableWith("to run it")
	for _, column := range []string{"time", "cost", "to run it"} {
		if cells := plans.Column(column); len(slices.Compact(slices.Clone(cells))) != len(menu.Plans) {
			t.Errorf("some plans look the same in %s: %q", column, cells)
		}
	}

	for _, width := range []int64{browser.Wide, browser.Narrow} {
		tab.Resize(width)
		tags := slices.DeleteFunc(tab.Labels("canvas.view"), func(l browser.Label) bool {
			return strings.Trim(l.Text, "123456, ") != ""
		})
		named := ""
		for i, a := range tags {
			named += a.Text
			for _, b := range tags[:i] {
				if math.Abs(a.Y-b.Y) < 12 && a.X < b.X+b.Width && b.X < a.X+a.Width {
					t.Errorf("at %d pixels, %+v overprints %+v", width, a, b)
				}
			}
		}
		expectIn(t, named, "1", "2", "3", "4", "5", "6")
		if wide := tab.Overflowing(); len(wide) > 0 {
			t.Errorf("at %d pixels, these are too wide: %q", width, wide)
		}
	}
	tab.Press("tr:last-child .command button")
	if copied := browser.Eval[string](tab, "getSelection().toString()"); copied != "pick 6" {
		t.Errorf("the button takes %q", copied)
	}
}

func standing(solver string, mean, spread float64) schedule.Standing {
	figures := schedule.Figures{Time: 90, Energy: 500, Cost: 2}
	runs := []schedule.Trial{{Objective: mean - spread, Figures: figures}, {Objective: mean + spread, Figures: figures}}
	return schedule.Standing{
		Solver: solver, Best: mean - spread, Mean: mean, Spread: spread, Figures: figures, Runs: runs,
	}
}

func TestAComparisonNamesItsWinner(t *testing.T) {
	failed := schedule.Standing{Solver: "local", Failed: 1, Error: "the device cannot run every task"}
	for want, solvers := range map[string][]schedule.Standing{
		"ga wins, with a mean objective 20% below that of pso. ": {standing("pso", 1, 0.01), standing("ga", 0.8, 0.01)},
		"which is within the spread between seeds":               {standing("pso", 1, 0.3), standing("ga", 0.8, 0.01)},
		"pso and ga tie":                    {standing("pso", 1, 0), standing("ga", 1, 0), standing("aco", 2, 0)},
		"ga is the only solver with a plan": {failed, standing("ga", 1, 0)},
		"No solver found a plan":            {failed},
	} {
		expectIn(t, page.OfComparison("w", &schedule.Comparison{Solvers: solvers}).Answer, want)
	}

	c := &schedule.Comparison{Aim: schedule.Cheapest, Evaluations: 500}
	c.Solvers = []schedule.Standing{failed, standing("pso", 1, 0.01), standing("ga", 0.8, 0.01)}
	tab := open(t, page.OfComparison("w", c))
	expectIn(t, tab.Text("header"), "ga wins", "The objective scores a plan, here for the least cost",
		"500 evaluations")
	expectIn(t, tab.Text("main"), "standard deviation between seeds", "local found no plan", failed.Error)
	solvers := tab.TableWith("spread")
	if solvers.Column("solver")[0] != "ga" || !slices.Equal(solvers.Column("energy"), []string{"500 J", "500 J"}) {
		t.Errorf("the table is %q", solvers)
	}
}

func TestEstimatesSayWhatIsKnownInWords(t *testing.T) {
	kind := func(name string, fit learn.FitSummary, points ...regress.Point) learn.KindSummary {
		fit.Samples = len(points)
		fit.Points = points
		return learn.KindSummary{Kind: name, Tasks: 3, Basis: workflow.Fitted, Runtime: &fit}
	}
	grows := learn.FitSummary{A: 1, B: 2e-6, At: 2e6, RMSE: 0.5, R2: new(0.93), P: new(0.001)}
	summary := &learn.Summary{Kinds: []learn.KindSummary{
		kind("once", learn.FitSummary{A: 4, At: 100}, regress.Point{X: 100, Y: 4}),
		kind("bare", learn.FitSummary{A: 2, RMSE: 0.1, R2: new(0.0)}, regress.Point{Y: 1.9}, regress.Point{Y: 2.1}),
		kind("grows", grows, regress.Point{X: 1e6, Y: 3}, regress.Point{X: 2e6, Y: 5}, regress.Point{X: 3e6, Y: 7}),
		{Kind: "new", Tasks: 1, Basis: workflow.Guessed},
	}}
	tab := open(t, page.OfEstimates("w", summary))
	expectIn(t, tab.Text("#answer"), "Of 4 kinds of task, 3 can be estimated", "“grows”: 3 tasks of about 5 s")
	known := tab.TableWith("what is known").Column("what is known")
	expectIn(t, known[0], "measured once, at 4 s", "not known yet")
	expectIn(t, known[1], "From 2 measurements: 2 s, give or take 0.1 s", "no inputs")
	expectIn(t, known[2], "1 s + 2 s per MB of input", "explains 93%")
	expectIn(t, known[3], "guessed to be 10 s")
	if text := tab.Text("body"); strings.Contains(text, "R²") || strings.Contains(text, "RMSE") {
		t.Errorf("a statistic goes unexplained:\n%s", text)
	}
	if charts := browser.Eval[int](tab, `document.querySelectorAll("canvas.view").length`); charts != 1 {
		t.Errorf("there are %d plots, want one for the kind whose inputs vary", charts)
	}
}

func TestEachOfManySolversIsNamedInANarrowPlot(t *testing.T) {
	names := []string{"greedy-tec", "greedy-t", "greedy-e", "greedy-c", "min-min", "max-min", "hybrid-ga", "msr-gnn"}
	c := &schedule.Comparison{}
	for i, name := range names {
		c.Solvers = append(c.Solvers, standing(name, float64(1+i), 0.1))
	}
	tab := open(t, page.OfComparison("w", c))
	tab.Resize(browser.Narrow)
	labels := tab.Labels("canvas.view")
	for _, name := range names {
		if !slices.ContainsFunc(labels, func(l browser.Label) bool { return l.Text == name }) {
			t.Errorf("%s is not among %+v", name, labels)
		}
	}
}
