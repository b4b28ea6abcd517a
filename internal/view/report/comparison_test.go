package report_test

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// comparison has a solver that ran three times, one that ran once, and one that found no plan.
func comparison() *schedule.Comparison {
	return &schedule.Comparison{
		Weights:     schedule.Figures{Time: 0.5, Cost: 0.5},
		Evaluations: 50_000,
		LowerBound:  0.8,
		Solvers: []schedule.Standing{
			{Solver: "ga", Runs: make([]schedule.Trial, 3), Best: 0.9, Mean: 1.0000001, Spread: 0.07, Gap: new(0.25)},
			{Solver: "heft", Runs: make([]schedule.Trial, 1), Best: 1.2, Mean: 1.2, Gap: new(0.5)},
			{Solver: "local", Failed: 2, Error: "no plan:\nthe platform has no device"},
		},
	}
}

func TestAComparisonShowsOnlyTheFiguresThatASolverHas(t *testing.T) {
	c := comparison()
	write := func(w io.Writer) error { return report.Comparison(w, threeSites(), c) }
	out := printed(t, write)
	out.says("weighing time 0.5, energy 0 and cost 0.5", "50,000 evaluations", "proven bound, 0.8")
	out.hasRow("ga", "3", "0.9", "1", "0.07", "25.00%")
	out.hasRow("heft", "1", "1.2", "1.2", "-", "50.00%")
	out.hasRow("local", "0", "-", "-", "-", "-", "-", "-", "-", "-")
	out.says("local found no plan in 2 runs: no plan: the platform has no device")

	c.TimeLimit = 20
	printed(t, write).says("with " + units.Seconds(20) + " for each run")
}

func TestAComparisonAsCSVKeepsEveryDigit(t *testing.T) {
	out := printed(t, func(w io.Writer) error { return report.ComparisonCSV(w, comparison()) })
	rows, err := csv.NewReader(strings.NewReader(out.text)).ReadAll()
	if err != nil || len(rows) != 4 {
		t.Fatalf("got %v from\n%s", err, out.text)
	}
	for _, want := range []struct {
		row          int
		column, cell string
	}{
		{1, "solver", "ga"}, {1, "runs", "3"}, {1, "mean", "1.0000001"}, {1, "gap", "0.25"},
		{3, "solver", "local"}, {3, "failed", "2"}, {3, "best", ""}, {3, "cost", ""},
	} {
		got := rows[want.row][slices.Index(rows[0], want.column)]
		if got != want.cell {
			t.Errorf("row %d has %q for %s, want %q", want.row, got, want.column, want.cell)
		}
	}
}
