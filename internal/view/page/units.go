package page

import (
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// Unit says how the script writes a number.
type Unit string

// The units.
const (
	Plain   Unit = ""
	Seconds Unit = "seconds"
	// Difference is seconds with their sign, and is sorted by size alone.
	Difference Unit = "difference"
	// Solving is seconds that a solver took. They are no part of the workflow's time, and are never shown as a clock.
	Solving Unit = "solving"
	Bytes   Unit = "bytes"
	Joules  Unit = "joules"
	Grams   Unit = "grams"
	Money   Unit = "money"
	// Percent is a share, and is shown times 100.
	Percent Unit = "percent"
)

// Units are the one way in which a page writes time, and the one for energy, so that any two figures can be compared.
type Units struct {
	// Clock has times in tables and charts written as 1:02:03, and not in seconds.
	Clock bool `json:"clock"`
	// Energy names the unit that is so many Joules.
	Energy string  `json:"energy"`
	Joules float64 `json:"joules"`
}

// unitsFor suits the largest of some figures.
func unitsFor(all ...schedule.Figures) Units {
	const leastClock, wattHour = 120, 3600
	var largest schedule.Figures
	for _, f := range all {
		if f.Time > largest.Time { // max would give NaN for a figure that is not there
			largest.Time = f.Time
		}
		if f.Energy > largest.Energy {
			largest.Energy = f.Energy
		}
	}
	u := Units{Clock: largest.Time >= leastClock, Energy: "J", Joules: 1}
	switch {
	case largest.Energy >= 10_000*wattHour:
		u.Energy, u.Joules = "kWh", 1000*wattHour
	case largest.Energy >= wattHour:
		u.Energy, u.Joules = "Wh", wattHour
	}
	return u
}

func (p *Page) largestPlotted() (largest schedule.Figures) {
	note := func(unit Unit, value float64) {
		if unit == Seconds {
			largest.Time = max(largest.Time, value)
		}
		if unit == Joules {
			largest.Energy = max(largest.Energy, value)
		}
	}
	for _, section := range p.Sections {
		for _, plot := range section.Plots {
			for _, series := range plot.Series {
				for _, point := range series.Points {
					note(plot.X.Unit, point.X)
					note(plot.Y.Unit, point.Y)
				}
			}
		}
	}
	return largest
}

// energy writes joules for a sentence.
func (u Units) energy(joules float64) string { return significant(joules/u.Joules) + " " + u.Energy }

// spoken writes seconds for a sentence. It has no milliseconds, since the tables beside it have none.
func spoken(seconds float64) string {
	if 0 < seconds && seconds < 0.1 {
		return significant(seconds) + " s"
	}
	return units.Seconds(seconds)
}

// significant keeps three digits.
func significant(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return humanize.Commaf(rounded)
}

func percent(share float64) string { return significant(100*share) + "%" }

// timeAndCost leaves out a cost of nothing.
func timeAndCost(f schedule.Figures) string {
	if f.Cost == 0 {
		return spoken(f.Time)
	}
	return spoken(f.Time) + " and " + units.Money(f.Cost)
}

// limits is a phrase such as "a deadline of 1 h and a budget of $5.00", or "".
func (u Units) limits(limits schedule.Limits) string {
	var parts []string
	if limits.Deadline != nil {
		parts = append(parts, "a deadline of "+spoken(*limits.Deadline))
	}
	if limits.EnergyCap != nil {
		parts = append(parts, "an energy cap of "+u.energy(*limits.EnergyCap))
	}
	if limits.Budget != nil {
		parts = append(parts, "a budget of "+units.Money(*limits.Budget))
	}
	return report.Series(parts)
}
