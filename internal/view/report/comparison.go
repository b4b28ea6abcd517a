package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Comparison prints a row for each solver.
func Comparison(w io.Writer, p *platform.Platform, c *schedule.Comparison) error {
	var out strings.Builder
	budget := Count(c.Evaluations, "evaluation")
	if c.TimeLimit > 0 {
		budget = units.Seconds(c.TimeLimit)
	}
	fmt.Fprintf(&out, "Objectives %s, with %s for each run; lower is better\n\n", aim(c.Weights), budget)
	rows := [][]string{{"solver", "runs", "best", "mean", "spread", "gap", "time", "energy", "cost", "solve"}}
	for _, s := range c.Solvers {
		row := []string{s.Solver, strconv.Itoa(len(s.Runs)), "-", "-", "-", "-", "-", "-", "-", "-"}
		if len(s.Runs) > 0 {
			row = append(row[:2], fmt.Sprintf("%.6g", s.Best), fmt.Sprintf("%.6g", s.Mean), "-", "-",
				units.Seconds(s.Time), energy(p, s.Energy), units.Money(s.Cost), units.Seconds(s.SolveSeconds))
		}
		if len(s.Runs) > 1 {
			row[4] = fmt.Sprintf("%.2g", s.Spread)
		}
		if s.Gap != nil {
			row[5] = fmt.Sprintf("%.2f%%", 100**s.Gap)
		}
		rows = append(rows, row)
	}
	table(&out, rows)
	fmt.Fprintf(&out, "Spread is the standard deviation. Gap is the mean's distance from the proven bound, %.6g.\n", c.LowerBound)
	for _, s := range c.Solvers {
		if s.Failed > 0 {
			fmt.Fprintf(&out, "%s found no plan in %s: %s\n", s.Solver, Count(s.Failed, "run"), plain(strings.ReplaceAll(s.Error, "\n", " ")))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func exact(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// ComparisonCSV prints a line for each solver. A figure that it does not have is empty.
func ComparisonCSV(w io.Writer, c *schedule.Comparison) error {
	rows := [][]string{{"solver", "runs", "failed", "best", "mean", "spread", "gap", "time", "energy", "cost", "solve_seconds"}}
	for _, s := range c.Solvers {
		row := []string{s.Solver, strconv.Itoa(len(s.Runs)), strconv.Itoa(s.Failed)}
		for _, figure := range []*float64{&s.Best, &s.Mean, &s.Spread, s.Gap, &s.Time, &s.Energy, &s.Cost, &s.SolveSeconds} {
			row = append(row, "")
			if figure != nil && len(s.Runs) > 0 {
				row[len(row)-1] = exact(*figure)
			}
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// Trace prints a population solver's rounds as CSV.
func Trace(w io.Writer, rounds []schedule.Round) error {
	rows := [][]string{{"round", "evaluations", "best", "time", "diversity", "state", "action"}}
	for _, r := range rounds {
		rows = append(rows, []string{strconv.Itoa(r.Round), strconv.Itoa(r.Evaluations), exact(r.Best), exact(r.Time), exact(r.Diversity), r.State, r.Action})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
