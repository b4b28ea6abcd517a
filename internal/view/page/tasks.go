package page

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/workflow"
)

// taskRow is a task as it was planned and as it went. Its figures are NaN where it has none.
type taskRow struct {
	*timeline.FlowTask
	state string
	// attempt is the one that decided it or, for a plan alone, the planned one. It is nil if there is none.
	attempt *timeline.Task
	site    string
	// plannedSite is "" unless the first plan had it elsewhere.
	plannedSite           string
	length, planned, miss float64
	attempts              int
}

func (s *subject) taskRows() []*taskRow {
	rows := make([]*taskRow, len(s.tasks))
	for i := range s.tasks {
		id := s.tasks[i].ID
		row := &taskRow{FlowTask: &s.tasks[i], state: s.stateOf(id), length: none, planned: none, miss: none}
		rows[i] = row
		row.attempt = s.planned[id]
		if s.Actual != nil {
			row.attempt = s.happened[id]
		}
		if row.attempt != nil {
			row.site = s.Latest().Sites[row.attempt.Site].Name
			row.length = row.attempt.Finish - row.attempt.Start
		}
		if planned := s.planned[id]; planned != nil && s.Actual != nil {
			row.setBeside(planned, s.Planned.Sites[planned.Site].Name)
		}
	}
	for _, attempt := range s.Latest().Tasks {
		rows[s.taskIndex[attempt.ID]].attempts++
	}
	return rows
}

func (row *taskRow) setBeside(planned *timeline.Task, site string) {
	row.planned = planned.Finish - planned.Start
	if site != row.site {
		row.plannedSite = site
	}
	if row.attempt != nil && row.attempt.State == "" {
		row.miss = row.length - row.planned
	}
}

// The states of a task that are not those of its attempt. A dropped one was planned, and a listing then took it out.
const done, upToDate, notRun, dropped = "done", "up to date", "not run", "dropped"

// stateOf is "" for a task that is only planned.
func (s *subject) stateOf(id string) string {
	attempt := s.happened[id]
	switch {
	case s.fates[id] == timeline.GivenUp:
		return timeline.Failed
	case attempt != nil:
		return cmp.Or(attempt.State, done)
	case s.fates[id] == timeline.LeftUndone:
		return notRun
	case s.Actual == nil && s.planned[id] != nil:
		return ""
	case s.planned[id] != nil && !s.hasLineage(): // such a record does not say which tasks were left
		return notRun
	case !s.isInFlow(id):
		return dropped
	}
	return upToDate
}

func (s *subject) taskGrid(rows []*taskRow) Grid {
	ofAttempt := func(figure func(*timeline.Task) float64) func(*taskRow) float64 {
		return func(row *taskRow) float64 {
			if row.attempt == nil {
				return none
			}
			return figure(row.attempt)
		}
	}
	length := "took"
	if s.Actual == nil {
		length = "takes"
	}
	grid := gridOf("",
		texts("task", rows, func(row *taskRow) string { return row.ID }),
		texts("kind", rows, func(row *taskRow) string { return row.Kind }).as(Detail),
		texts("state", rows, func(row *taskRow) string { return row.state }),
		numbers("attempts", Plain, rows, (*taskRow).repeatedAttempts),
		texts("site", rows, func(row *taskRow) string { return row.site }),
		texts("planned on", rows, func(row *taskRow) string { return row.plannedSite }),
		numbers("cores", Plain, rows, ofAttempt(func(t *timeline.Task) float64 { return t.Cores })).as(Detail),
		texts("holds", rows, (*taskRow).holds),
		numbers("start", Seconds, rows, ofAttempt(func(t *timeline.Task) float64 { return t.Start })),
		numbers("in queue", Seconds, rows, ofAttempt(func(t *timeline.Task) float64 { return orNone(t.Queued) })),
		numbers(length, Seconds, rows, func(row *taskRow) float64 { return row.length }),
		numbers("planned", Seconds, rows, func(row *taskRow) float64 { return row.planned }),
		numbers("miss", Difference, rows, func(row *taskRow) float64 { return row.miss }),
		texts("parameters", rows, func(row *taskRow) string { return paramsPhrase(row.Params) }).as(Detail),
		texts("software", rows, func(row *taskRow) string { return row.Software }).as(Detail),
	)
	// NaN sorts below every number.
	grid.Order = orderBy(rows, func(a, b *taskRow) int {
		return cmp.Or(cmp.Compare(math.Abs(b.miss), math.Abs(a.miss)), cmp.Compare(b.length, a.length))
	})
	return grid
}

// repeatedAttempts is NaN for a single one, so that a run without retries has no column for them.
func (row *taskRow) repeatedAttempts() float64 {
	if row.attempts < 2 {
		return none
	}
	return float64(row.attempts)
}

func (row *taskRow) holds() string {
	if row.attempt == nil {
		return ""
	}
	phrase := func(h timeline.Holding) string { return fmt.Sprintf("%g %s", h.Amount, h.Name) }
	return strings.Join(each(row.attempt.Holds, phrase), ", ")
}

func paramsPhrase(params []workflow.Param) string {
	return strings.Join(each(params, func(p workflow.Param) string { return p.Name + " = " + p.Value }), ", ")
}

func (s *subject) tasksSection() Section {
	note := "The longest come first."
	switch {
	case len(s.planned)+len(s.happened) == 0:
		return Section{Title: "Tasks", Listing: ListsTasks}
	case s.Actual != nil && s.Forecast.RestsOnGuesses():
		note = "The largest misses come first. " +
			"A miss is what a task took less what was planned, which was in part a guess."
	case s.Actual != nil:
		note = "The largest misses come first. A miss is what a task took less what was planned."
	}
	return Section{Title: "Tasks", Listing: ListsTasks, Note: note + " Select one to see it in the timeline."}
}

// mostPoints is how many tasks a scatter plot shows.
const mostPoints = 5000

// lengthsSection sets each task's length against its plan. It has no plot if no task has both.
func (s *subject) lengthsSection(rows []*taskRow) Section {
	series := each(s.groups, func(name string) Series { return Series{Name: name, Style: Points} })
	longest := 0.0
	stride := len(s.happened)/mostPoints + 1
	for i := 0; i < len(rows); i += stride {
		if row := rows[i]; !math.IsNaN(row.miss) {
			colour := s.colourOf(s.Actual.Sites[row.attempt.Site])
			series[colour].Add(Point{X: row.planned, Y: row.length, Detail: row.ID})
			longest = max(longest, min(row.planned, row.length))
		}
	}
	section := Section{Title: "Each task against its plan"}
	if longest == 0 {
		return section
	}
	diagonal := Series{Name: "as planned", Style: Guide, Points: []Point{{}, {X: longest, Y: longest}}}
	section.Plots = []Plot{{
		X:      Axis{Label: "planned", Unit: Seconds, FromZero: true},
		Y:      Axis{Label: "actual", Unit: Seconds, FromZero: true},
		Series: append(series, diagonal),
	}}
	if stride > 1 {
		section.Note = fmt.Sprintf("One task in %d is shown.", stride)
	}
	return section
}
