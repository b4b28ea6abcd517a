package report

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// negligibleDelay is in seconds.
const negligibleDelay = 0.05

// forecastNotes say how a plan may turn out, and what that rests on.
func forecastNotes(p *platform.Platform, plan *schedule.Plan) (notes []string) {
	f := plan.Forecast
	if f != nil && f.P90 != f.Median && !f.RestsOnGuesses() {
		notes = append(notes, fmt.Sprintf("Forecast: %s at the median; %s at the 90th percentile.",
			figuresPhrase(p, f.Median), figuresPhrase(p, f.P90)))
	}
	if f != nil && f.Sharing != nil {
		notes = append(notes, sharingNote(f))
	}
	if f != nil && f.Confident != nil && (f.Confidence != 0.9 || f.RestsOnGuesses()) {
		confident := figuresPhrase(p, *f.Confident)
		notes = append(notes, fmt.Sprintf("At a confidence of %.4g%%: %s.", 100*f.Confidence, confident))
	}
	if f != nil && f.P90 != f.Median && f.Recorded+f.Fitted+f.Outdated > 0 {
		notes = append(notes, "Runtimes: "+runtimeSources(f)+".")
	}
	switch {
	case f.RestsOnGuesses():
		const text = "There is no forecast yet: this plan rests on guesses for the runtime of %s. A run measures that."
		notes = append(notes, fmt.Sprintf(text, Count(f.Guessed, "task")))
	case plan.Guesses > 0:
		const text = "This plan rests on guesses for %d of the runtimes and sizes; a run measures them."
		notes = append(notes, fmt.Sprintf(text, plan.Guesses))
	}
	if plan.Pending != nil {
		steps := Series(plan.Pending)
		notes = append(notes, "It leaves out "+steps+", which will be planned once their tasks are known.")
	}
	return notes
}

func sharingNote(f *schedule.Forecast) string {
	note := "It shares sites with " + Count(f.Sharing.Runs, "other run") + " of yours"
	if f.RestsOnGuesses() || f.Sharing.Added.Time < negligibleDelay {
		return note + "."
	}
	const text = "%s, which should add %s and make it %s in all."
	return fmt.Sprintf(text, note, units.Seconds(f.Sharing.Added.Time), units.Seconds(f.Median.Time))
}

func figuresPhrase(p *platform.Platform, f schedule.Figures) string {
	parts := []string{units.Seconds(f.Time)}
	if knowsPower(p) {
		parts = append(parts, units.Joules(f.Energy))
	}
	if f.Cost > 0 {
		parts = append(parts, units.Money(f.Cost))
	}
	return Series(parts)
}

func runtimeSources(f *schedule.Forecast) string {
	var parts []string
	for _, basis := range []struct {
		count int
		text  string
	}{
		{f.Recorded, "from the task's own record"},
		{f.Fitted, "fitted by kind"},
		{f.Outdated, "from a command that has changed"},
		{f.Stated, "as stated"},
		{f.Guessed, "guessed"},
	} {
		if basis.count > 0 {
			parts = append(parts, humanize.Comma(int64(basis.count))+" "+basis.text)
		}
	}
	return Series(parts)
}
