package progress

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// writeFigures sets what the run took against its forecast.
func (s Summary) writeFigures(text *strings.Builder) {
	o := s.Outcome
	source := s.Outcome.EnergySource()
	if o.Status != engine.StatusDone {
		fmt.Fprintf(text, "Stopped after %s, short of the plan's end.\n", units.Seconds(o.Actual.Time))
	}
	headings, columns := s.forecastColumns()
	table := tabwriter.NewWriter(text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, headings+"\tactual")
	row := func(name string, forecastKnown, actualKnown bool, show func(schedule.Figures) string) {
		cell := func(known bool, figures schedule.Figures) string {
			if !known {
				return engine.Unknown
			}
			return show(figures)
		}
		cells := []string{name}
		for _, forecast := range columns {
			cells = append(cells, cell(forecastKnown, forecast))
		}
		cells = append(cells, cell(actualKnown, o.Actual))
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("time", true, true, func(f schedule.Figures) string { return units.Seconds(f.Time) })
	actualKnown := source != engine.Unknown
	row("energy", o.WattsKnown(), actualKnown, func(f schedule.Figures) string { return units.Joules(f.Energy) })
	if perJoule, known := o.Platform.Grams(1); known {
		grams := func(f schedule.Figures) string { return units.Grams(perJoule * f.Energy) }
		row("CO2", o.WattsKnown(), actualKnown, grams)
	}
	row("cost", true, true, func(f schedule.Figures) string { return units.Money(f.Cost) })
	_ = table.Flush() // Writing to a Builder cannot fail.
	switch source {
	case engine.Measured:
		fmt.Fprintf(text, "Actual energy is measured (%s), and includes the machine's other work. Cost is", o.Meter)
	case engine.Modelled:
		text.WriteString("Energy and cost are")
	default:
		text.WriteString("Cost is")
	}
	text.WriteString(" modelled from the measured times, not metered.\n")
	for _, sentence := range report.Missed(o.Limits.MissedBy(o.Actual), units.Joules) {
		fmt.Fprintln(text, sentence)
	}
	if s.Plan.Pending != nil && columns != nil {
		text.WriteString("The forecast left out the steps whose tasks were not yet known.\n")
	}
	if o.Replans > 0 {
		fmt.Fprintf(text, "It took up %s on the way.\n", count(o.Replans, "new plan"))
	}
}

// forecastColumns has none for a plan that rested on guesses.
func (s Summary) forecastColumns() (headings string, columns []schedule.Figures) {
	switch f := s.Plan.Forecast; {
	case f.RestsOnGuesses():
		return "", nil
	case f != nil && f.P90 != f.Median:
		return "\tpredicted\tmedian\t90th percentile", []schedule.Figures{s.Plan.Figures, f.Median, f.P90}
	}
	return "\tpredicted", []schedule.Figures{s.Plan.Figures}
}
