package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/schedule"
)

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

// median is the mean of the middle two of an even number of values, which none of gonum's quantiles gives.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (t *tally) print(label string) {
	if len(t.ratios) == 0 {
		return
	}
	mean := stat.Mean(t.ratios, nil)
	geometricMean := stat.GeometricMean(t.ratios, nil)
	fmt.Printf("\n%s, %d cases, against the best known: mean %s, geometric mean %s, worst %s. Longest solve %.2f s.\n",
		label, len(t.ratios), percent(mean), percent(geometricMean),
		percent(slices.Max(t.ratios)), slices.Max(t.seconds))
	fmt.Printf("Gap to the bound: median %s, worst %s. Bounds above a known plan: %d.\n",
		percent(median(t.gaps)), percent(slices.Max(t.gaps)), t.unsound)
}

// matched counts the cases that are no worse than the best known, to within its rounding.
func (t *tally) matched(rounding float64) (count int) {
	for _, ratio := range t.ratios {
		if ratio <= 1+rounding {
			count++
		}
	}
	return count
}
