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
	goal := schedule.Goal{Weights: c.Weights, TimeValue: c.TimeValue, Aim: c.Aim}
	fmt.Fprintf(&out, "Objectives %s, with %s for each run; lower is better\n\n", GoalPhrase(goal), budget)
	rows := [][]string{{"solver", "runs", "best", "mean", "spread", "gap", "time", "energy", "cost", "solve"}}
	for _, s := range c.Solvers {
		rows = append(rows, standingRow(p, s))
	}
	table(&out, rows)
	out.WriteString("Spread is the standard deviation. ")
	bound := "the proven bound"
	if c.Guesses > 0 {
		bound = "the bound if the guesses hold"
	}
	fmt.Fprintf(&out, "Gap is the mean's distance from %s, %.6g.\n", bound, c.LowerBound)
	for _, note := range TimeValueNotes(c.TimeValue) {
		out.WriteString(note + "\n")
	}
	for _, s := range c.Solvers {
		if s.Failed > 0 {
			why := plain(strings.ReplaceAll(s.Error, "\n", " "))
			fmt.Fprintf(&out, "%s found no plan in %s: %s\n", s.Solver, Count(s.Failed, "run"), why)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func standingRow(p *platform.Platform, s schedule.Standing) []string {
	if len(s.Runs) == 0 {
		return []string{s.Solver, "0", "-", "-", "-", "-", "-", "-", "-", "-"}
	}
	spread := "-"
	if len(s.Runs) > 1 {
		spread = fmt.Sprintf("%.2g", s.Spread)
	}
	gap := "-"
	if s.Gap != nil {
		gap = fmt.Sprintf("%.2f%%", 100**s.Gap)
	}
	return []string{
		s.Solver, strconv.Itoa(len(s.Runs)), fmt.Sprintf("%.6g", s.Best), fmt.Sprintf("%.6g", s.Mean), spread, gap,
		units.Seconds(s.Time), energy(p, s.Energy), units.Money(s.Cost), units.Seconds(s.SolveSeconds),
	}
}

func exact(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// ComparisonCSV prints a line for each solver. A figure that it does not have is empty.
func ComparisonCSV(w io.Writer, c *schedule.Comparison) error {
	rows := [][]string{
		{"solver", "runs", "failed", "best", "mean", "spread", "gap", "time", "energy", "cost", "solve_seconds"},
	}
	for _, s := range c.Solvers {
		row := []string{s.Solver, strconv.Itoa(len(s.Runs)), strconv.Itoa(s.Failed)}
		figures := []*float64{&s.Best, &s.Mean, &s.Spread, s.Gap, &s.Time, &s.Energy, &s.Cost, &s.SolveSeconds}
		for _, figure := range figures {
			cell := ""
			if figure != nil && len(s.Runs) > 0 {
				cell = exact(*figure)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// Trace prints a population solver's rounds as CSV.
func Trace(w io.Writer, rounds []schedule.Round) error {
	rows := [][]string{{"round", "evaluations", "best", "time", "diversity", "state", "action"}}
	for _, r := range rounds {
		rows = append(rows, []string{
			strconv.Itoa(r.Round), strconv.Itoa(r.Evaluations),
			exact(r.Best), exact(r.Time), exact(r.Diversity), r.State, r.Action,
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
