package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/workflow"
)

// OfEstimates shows what is known of each kind of task.
func OfEstimates(name string, summary *learn.Summary) *Page {
	measured := measuredKinds(summary)
	p := &Page{Title: "Estimates for " + name, Answer: estimatesAnswer(summary, measured)}
	runtimeOf := func(k learn.KindSummary) figures { return figures{Time: typical(k.Runtime)} }
	p.Units = unitsFor(each(measured, runtimeOf)...)
	p.add(fitsSection(summary.Kinds))
	return p
}

// AddFits adds what is known of the kinds that have been measured.
func (p *Page) AddFits(summary *learn.Summary) { p.add(fitsSection(measuredKinds(summary))) }

func measuredKinds(summary *learn.Summary) []learn.KindSummary {
	return slices.DeleteFunc(slices.Clone(summary.Kinds), func(k learn.KindSummary) bool { return k.Runtime == nil })
}

// typical is a fit's value for inputs of the median size.
func typical(f *learn.FitSummary) float64 {
	if f == nil {
		return none
	}
	return max(0, f.A+f.B*f.At)
}

func estimatesAnswer(summary *learn.Summary, measured []learn.KindSummary) string {
	if len(measured) == 0 {
		return "No task of this workflow has been measured. Run it, or give --history FILE."
	}
	known := "Every kind of task has been measured."
	if len(measured) < len(summary.Kinds) {
		known = fmt.Sprintf("Of %s of task, %d can be estimated from measurements.",
			report.Count(len(summary.Kinds), "kind"), len(measured))
	}
	work := func(k learn.KindSummary) float64 { return float64(k.Tasks) * typical(k.Runtime) }
	most := slices.MaxFunc(measured, func(a, b learn.KindSummary) int { return cmp.Compare(work(a), work(b)) })
	return sentences(known, fmt.Sprintf("The one with the most work is “%s”: %s of about %s.",
		most.Kind, report.Count(most.Tasks, "task"), spoken(typical(most.Runtime))))
}

func fitsSection(kinds []learn.KindSummary) Section {
	const mostPlots = 12
	section := Section{
		Title: "What is known of each kind of task",
		Note:  "Runtimes are for a site of speed 1. Typical figures are for inputs of the median size.",
	}
	if len(kinds) == 0 {
		return section
	}
	section.Grids = []Grid{gridOf("",
		texts("kind", kinds, func(k learn.KindSummary) string { return k.Kind }),
		numbers("tasks", Plain, kinds, func(k learn.KindSummary) float64 { return float64(k.Tasks) }),
		numbers("runtime", Seconds, kinds, func(k learn.KindSummary) float64 { return typical(k.Runtime) }),
		numbers("outputs", Bytes, kinds, func(k learn.KindSummary) float64 { return typical(k.Output) }),
		numbers("memory", Bytes, kinds, func(k learn.KindSummary) float64 { return typical(k.Memory) }),
		texts("what is known", kinds, knownOf).as(Prose),
	)}
	plotted := slices.DeleteFunc(slices.Clone(kinds), func(k learn.KindSummary) bool { return !sizesVary(k.Runtime) })
	for _, k := range plotted[:min(len(plotted), mostPlots)] {
		section.Plots = append(section.Plots, fitPlot(k.Kind, k.Runtime))
	}
	if len(plotted) > mostPlots {
		section.Note += fmt.Sprintf(" The first %d of the %d whose inputs vary are plotted.", mostPlots, len(plotted))
	}
	return section
}

// sizesVary reports whether a fit, which may be nil, has anything to set runtimes against.
func sizesVary(f *learn.FitSummary) bool {
	return f != nil && slices.ContainsFunc(f.Points, func(p regress.Point) bool { return p.X != f.Points[0].X })
}

func knownOf(k learn.KindSummary) string {
	f := k.Runtime
	switch {
	case f == nil && k.Basis == workflow.Stated:
		return "None has been measured, so the runtime is taken as stated."
	case f == nil:
		return fmt.Sprintf("None has been measured, so the runtime is guessed to be %g s.", workflow.GuessedRuntime)
	case k.Basis == workflow.Outdated:
		return sentences(measuredOf(f), "The command has changed since.")
	}
	return measuredOf(f)
}

func measuredOf(f *learn.FitSummary) string {
	if f.Samples == 1 {
		return "It has been measured once, at " + spoken(typical(f)) + ". How much that varies is not known yet."
	}
	runtime := spoken(typical(f))
	if sizeMatters(f) {
		runtime = report.Formula(f, spoken) + " of input"
	}
	text := fmt.Sprintf("From %s: %s", report.Count(f.Samples, "measurement"), runtime)
	if f.RMSE > 0 {
		text += ", give or take " + spoken(f.RMSE)
	}
	var outliers string
	if f.Outliers > 0 {
		outliers = "Left out as unusual: " + report.Count(f.Outliers, "more measurement") + "."
	}
	return sentences(text+".", effectOfSize(f), outliers)
}

// sizeMatters reports whether a fit's slope is more than chance would give.
func sizeMatters(f *learn.FitSummary) bool {
	const chance = 0.05
	return f.B != 0 && f.R2 != nil && f.P != nil && *f.P < chance
}

func effectOfSize(f *learn.FitSummary) string {
	switch {
	case !sizesVary(f) && f.At == 0:
		return "It has no inputs whose size could tell more."
	case !sizesVary(f):
		return "Its inputs have always been " + units.Bytes(f.At) + ", so the effect of their size is not known."
	case f.Samples == 2:
		return "That is too few to tell what the size of its inputs does."
	case !sizeMatters(f):
		return "The size of its inputs has made no clear difference."
	}
	return fmt.Sprintf("The size of the inputs explains %.0f%% of the variation.", 100**f.R2)
}

func fitPlot(kind string, f *learn.FitSummary) Plot {
	samples := Series{Name: "tasks", Style: Points}
	line := Series{Name: "fit", Style: Line}
	band := Series{Name: "90% interval", Style: Band}
	for _, p := range f.Points {
		samples.Add(Point{X: p.X, Y: p.Y})
	}
	for _, at := range f.Course {
		line.Add(Point{X: at.X, Y: at.Y})
		band.Add(Point{X: at.X, Y: at.Low})
	}
	for _, at := range slices.Backward(f.Course) {
		band.Add(Point{X: at.X, Y: at.High})
	}
	return Plot{
		Title:  kind,
		X:      Axis{Label: "inputs", Unit: Bytes, FromZero: true},
		Y:      Axis{Label: "runtime", Unit: Seconds, FromZero: true},
		Series: []Series{samples, line, band},
	}
}
