package report_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func printFits(t *testing.T, summary learn.Summary) output {
	t.Helper()
	return printed(t, func(w io.Writer) error { return report.Fits(w, threeSites(), &summary) })
}

func TestFitsShowEachKindsLineAndHowWellItFits(t *testing.T) {
	line := &learn.FitSummary{
		A: 2, B: 3e-6, At: 5e6, Samples: 12, Outliers: 1,
		R2: new(0.987), P: new(1e-9), Interval: &[2]float64{15, 19},
	}
	out := printFits(t, learn.Summary{Kinds: []learn.KindSummary{
		{Kind: "parse", Tasks: 13, Recorded: 10, Basis: workflow.Fitted, Runtime: line},
		{Kind: "merge", Tasks: 1, Recorded: 1, Runtime: &learn.FitSummary{A: 7, Samples: 1}},
		{Kind: "plot", Tasks: 1, Basis: workflow.Guessed},
	}})
	s := units.Seconds
	out.hasRow("parse", "12 + 1 outlier", s(2)+" + "+s(3)+" per MB", "0.99", "<0.0001", s(15)+" to "+s(19))
	out.hasRow("merge", "1", s(7), "-", "-", "-")
	out.lacksRow("plot")
	out.says("11 of 15 tasks have run", " s: plot.")
	out.omits("size of outputs", "peak memory", "No task of this workflow has been measured")
}

func TestWithNoFitsTheUserIsToldHowToGetSome(t *testing.T) {
	out := printFits(t, learn.Summary{Kinds: []learn.KindSummary{{Kind: "parse", Tasks: 2, Basis: workflow.Stated}}})
	out.says("No task of this workflow has been measured", "--history", "Taken as stated: parse.")
}

func TestFitsSetALearnedSpeedBesideTheStatedOne(t *testing.T) {
	out := printFits(t, learn.Summary{
		Kinds: []learn.KindSummary{{Kind: "parse", Speeds: []learn.SiteSpeed{{Site: "big", Speed: 4}}}},
		Sites: []schedule.SiteEstimate{{Name: "big", Speed: new(2.5), Up: new(1e6)}},
	})
	out.hasRow("big", "2.5, not 1", "-", "-", "-", units.Bytes(1e6)+"/s", "-", "-")
	out.says("On big, parse has a speed of its own: 4.")
}

func TestFitsCountTheKindsThatTheyLeaveOut(t *testing.T) {
	var summary learn.Summary
	for i := range 75 {
		kind := learn.KindSummary{Kind: fmt.Sprint("k", i), Runtime: &learn.FitSummary{A: 1, Samples: 1}}
		summary.Kinds = append(summary.Kinds, kind)
	}
	out := printFits(t, summary)
	out.hasRow("k59")
	out.lacksRow("k60")
	out.says("--json shows 15 more kinds.")
}

func TestAFormulaTakesItsUnitFromTheSizeOfTheInputs(t *testing.T) {
	show := func(x float64) string { return fmt.Sprintf("%.3g", x) }
	for want, fit := range map[string]learn.FitSummary{
		"4":              {A: 4},
		"2 per byte":     {B: 2, At: 10},
		"1 + 2 per kB":   {A: 1, B: 2e-3, At: 5e3},
		"2 per GB - 0.5": {A: -0.5, B: 2e-9, At: 5e9},
	} {
		if got := report.Formula(&fit, show); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
