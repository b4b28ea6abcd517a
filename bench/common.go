package main

import (
	"compress/gzip"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/schedule"
)

// find returns the path of a data file, which may be stored with .gz after its name.
func (b *bench) find(parts ...string) string {
	path := filepath.Join(append([]string{b.data}, parts...)...)
	if _, err := os.Stat(path + ".gz"); err == nil {
		return path + ".gz"
	}
	return path
}

// read hands a data file, unpacked, to parse.
func (b *bench) read(name string, parse func(io.Reader) error) error {
	file, err := os.Open(b.find(name))
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = file
	if filepath.Ext(file.Name()) == ".gz" {
		text, err = gzip.NewReader(file)
	}
	if err == nil {
		err = parse(text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	return nil
}

// row is one line of a CSV file.
type row struct{ header, cells []string }

func (r row) text(column string) string {
	if i := slices.Index(r.header, column); i >= 0 {
		return r.cells[i]
	}
	return ""
}

// number is NaN where the cell holds none, so that the gap shows in the table.
func (r row) number(column string) float64 {
	value, err := strconv.ParseFloat(r.text(column), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func (b *bench) rows(name string) (rows []row, err error) {
	err = b.read(name, func(r io.Reader) error {
		lines, err := csv.NewReader(r).ReadAll()
		for i := 1; i < len(lines); i++ {
			rows = append(rows, row{lines[0], lines[i]})
		}
		return err
	})
	return rows, err
}

func (b *bench) wants(name string) bool {
	matches, _ := regexp.MatchString(b.only, name) // a bad expression selects nothing
	return matches
}

func (b *bench) plan(project *tierwise.Project, weights schedule.Figures, limit time.Duration) (*schedule.Plan, error) {
	if b.steps {
		limit = 0
	} else if b.limit > 0 {
		limit = b.limit
	}
	return project.Plan(context.Background(), tierwise.PlanOptions{
		Goal: schedule.Goal{Weights: weights}, Solver: b.solver, Seed: b.seed, TimeLimit: limit,
	})
}

// tally sums up a table: each plan against the best known, and against its own bound.
type tally struct {
	ratios, gaps, seconds []float64
	// unsound counts bounds above a known plan.
	unsound int
}

// add takes a plan and the objective of the best known one, and returns their ratio and the plan's gap.
func (t *tally) add(plan *schedule.Plan, known float64) (ratio, gap float64) {
	ratio = plan.Objective / known
	gap = plan.Objective / plan.LowerBound
	t.ratios = append(t.ratios, ratio)
	t.gaps = append(t.gaps, gap)
	t.seconds = append(t.seconds, plan.SolveSeconds)
	if plan.LowerBound > known*(1+1e-5) { // the known figures are rounded
		t.unsound++
	}
	return ratio, gap
}

func percent(ratio float64) string { return fmt.Sprintf("%+.3f%%", 100*(ratio-1)) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (t *tally) print(label string) {
	if len(t.ratios) == 0 {
		return
	}
	var sum, logs float64
	for _, ratio := range t.ratios {
		sum, logs = sum+ratio, logs+math.Log(ratio)
	}
	n := float64(len(t.ratios))
	fmt.Printf("\n%s, %d cases, against the best known: mean %s, geometric mean %s, worst %s. Longest solve %.2f s.\n",
		label, len(t.ratios), percent(sum/n), percent(math.Exp(logs/n)), percent(slices.Max(t.ratios)), slices.Max(t.seconds))
	fmt.Printf("Gap to the bound: median %s, worst %s. Bounds above a known plan: %d.\n",
		percent(median(t.gaps)), percent(slices.Max(t.gaps)), t.unsound)
}
