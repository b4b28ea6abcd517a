package main

import (
	"fmt"
	"math"

	"github.com/tierwise/tierwise/bench/testbed"
	"github.com/tierwise/tierwise/schedule"
)

// accuracy sets the forecast of one figure against what happened, as medians over the repeats.
type accuracy struct {
	median, p90, actual float64
	// miss and firstMiss are sizes of errors, in percent of the actual figure. Signed ones would cancel.
	miss, firstMiss float64
	// covered counts the second runs that kept within their p90.
	covered int
}

func accuracyOf(repeats []study, figure func(schedule.Figures) float64) accuracy {
	miss := func(o testbed.Outcome) float64 {
		forecast := figure(o.Forecast.Median)
		actual := figure(o.Actual)
		if forecast == actual { // a run on the device alone costs nothing
			return 0
		}
		return 100 * math.Abs(forecast-actual) / actual
	}
	a := accuracy{
		median:    medianOf(repeats, func(s study) float64 { return figure(s.second["auto"].Forecast.Median) }),
		p90:       medianOf(repeats, func(s study) float64 { return figure(s.second["auto"].Forecast.P90) }),
		actual:    medianOf(repeats, func(s study) float64 { return figure(s.second["auto"].Actual) }),
		miss:      medianOf(repeats, func(s study) float64 { return miss(s.second["auto"]) }),
		firstMiss: medianOf(repeats, func(s study) float64 { return miss(s.first) }),
	}
	for _, s := range repeats {
		if o := s.second["auto"]; figure(o.Actual) <= figure(o.Forecast.P90) {
			a.covered++
		}
	}
	return a
}

// forecast shows how close the forecasts of a first and of a second run come.
func (b *testbedTables) forecast() error {
	all, err := b.studyAll()
	if err != nil {
		return err
	}
	printHeader("workload", "figure", "forecast", "p90", "actual", "error", "within p90", "first run's error")
	for _, w := range all {
		row := func(name, form string, a accuracy) {
			show := func(figure float64) string { return fmt.Sprintf(form, figure) }
			fmt.Printf("| %s | %s | %s | %s | %s | %.1f%% | %d of %d | %.1f%% |\n", w.Name, name,
				show(a.median), show(a.p90), show(a.actual), a.miss, a.covered, len(w.repeats), a.firstMiss)
		}
		row("time", "%.1f s", accuracyOf(w.repeats, func(f schedule.Figures) float64 { return f.Time }))
		row("cost", "$%.6f", accuracyOf(w.repeats, func(f schedule.Figures) float64 { return f.Cost }))
	}
	fmt.Println()
	for _, w := range all {
		printAbout(w.Workload)
	}
	return nil
}
