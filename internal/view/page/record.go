package page

import (
	"slices"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/schedule"
)

// OfRecord shows a plan, or a run beside its plan.
func OfRecord(r *timeline.Record) *Page {
	s := newSubject(r)
	tasks := s.taskRows()
	counts := censusOf(tasks)
	p := &Page{
		Title: "Plan for " + r.Workflow, Answer: s.answer(counts), Subtitle: s.lesserFacts(counts),
		IsBadNews: s.isBadNews(), Units: s.units, Work: s.work(tasks),
	}
	span := max(r.Planned.Time, r.Latest().Time)
	plan := Section{Title: "The plan", Timeline: s.timelineOf(r.Planned, span)}
	if r.Actual == nil {
		p.add(s.figuresSection(), plan, s.tasksSection())
	} else {
		p.Title = "Run of " + r.Workflow
		if r.Replans > 0 {
			plan.Note = "This is the first plan. The run changed it as it went."
		}
		p.add(s.failuresSection(), s.figuresSection(), s.actualSection(span), s.tasksSection(), plan)
		p.add(s.lengthsSection(tasks))
	}
	p.add(s.machinesSection(), s.spendingSection(), s.dataSection(), s.filesSection(), s.graphSection())
	p.add(s.paramsSection())
	return p
}

// add leaves out the sections that have nothing to show.
func (p *Page) add(sections ...Section) {
	p.Sections = append(p.Sections, slices.DeleteFunc(sections, p.isEmpty)...)
}

func (p *Page) isEmpty(s Section) bool {
	switch {
	case s.Timeline != nil:
		return len(s.Timeline.Tasks.Item)+len(s.Timeline.Hops.Item) == 0
	case s.Listing == ListsFiles:
		return len(p.Work.Makers) == 0
	}
	return s.Listing == "" && s.Graph == nil && len(s.Failures)+len(s.Grids)+len(s.Shares)+len(s.Plots) == 0
}

// titleOfWhole is for a section that shows the plan where the run has not recorded its end.
func (s *subject) titleOfWhole(title string) string {
	if s.Partial {
		return title + ", as planned"
	}
	return title
}

func (s *subject) actualSection(span float64) Section {
	if s.Planned.Time >= 2*s.Actual.Time { // Both share one scale, unless a wild guess would squeeze the run.
		span = s.Actual.Time
	}
	section := Section{Title: "What happened", Timeline: s.timelineOf(s.Actual, span)}
	if s.Partial {
		section.Note = "This run has not recorded its end, so only its tasks are shown."
	}
	return section
}

type figures = schedule.Figures

// figureRow is a line of the first table. Its figures are NaN where it has none.
type figureRow struct {
	name string
	figures
}

func (s *subject) figureRows() []figureRow {
	rows := []figureRow{{"planned", s.Planned.Figures}}
	switch f := s.Forecast; {
	case f.RestsOnGuesses():
		rows[0].name = "if the guesses hold"
	case f != nil && f.P90 != f.Median:
		rows = append(rows, figureRow{"median", f.Median}, figureRow{"90th percentile", f.P90})
	case f != nil && f.Median != s.Planned.Figures: // as when it shares its sites
		rows = append(rows, figureRow{"forecast", f.Median})
	}
	switch {
	case s.hasEnded():
		rows = append(rows, figureRow{"actual", s.Actual.Figures})
	case s.Actual != nil:
		rows = append(rows, figureRow{"so far", figures{Time: s.Actual.Time, Energy: none, Cost: none}})
	case s.Alone != nil:
		rows = append(rows, figureRow{"device alone", *s.Alone})
	}
	return rows
}

func (s *subject) figuresSection() Section {
	section := Section{Title: "Forecast", Note: "Energy and cost are modelled."}
	if s.hasEnded() {
		section.Title = "Forecast against actual"
	}
	if s.hasEnded() && s.Meter != "" {
		section.Note = "Actual energy is measured (" + s.Meter + "); other energy, and cost, are modelled."
	}
	rows := s.figureRows()
	if s.Limits != (schedule.Limits{}) {
		rows = append(rows, figureRow{"limit", s.Limits.Caps()})
	}
	section.Grids = []Grid{gridOf("",
		texts("", rows, func(row figureRow) string { return row.name }),
		numbers("time", Seconds, rows, func(row figureRow) float64 { return row.Time }),
		numbers("energy", Joules, rows, func(row figureRow) float64 { return orNone(row.Energy) }),
		numbers("CO₂", Grams, rows, func(row figureRow) float64 { return orNone(row.Energy * s.GramsPerJoule) }),
		numbers("cost", Money, rows, func(row figureRow) float64 { return row.Cost }),
	)}
	return section
}

func (s *subject) paramsSection() Section {
	section := Section{Title: "Parameters"}
	if s.Params == nil {
		return section
	}
	section.Grids = []Grid{gridOf("",
		texts("name", s.Params, func(p timeline.Param) string { return p.Name }),
		texts("value", s.Params, func(p timeline.Param) string { return p.Value }),
		texts("from", s.Params, func(p timeline.Param) string {
			if p.Given {
				return "--set or --params"
			}
			return "the workflow"
		}),
	)}
	return section
}
