package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// census counts a run's tasks.
type census struct {
	byState map[string]int
	// moved ran elsewhere than the first plan had them, and added were not in it.
	moved, added int
}

func censusOf(rows []*taskRow) census {
	c := census{byState: map[string]int{}}
	for _, row := range rows {
		c.byState[row.state]++
		if row.site != "" && row.plannedSite != "" {
			c.moved++
		}
		if row.attempt != nil && row.state != "" && math.IsNaN(row.planned) {
			c.added++
		}
	}
	return c
}

// progress says how far the run got.
func (c census) progress() string {
	toRun := 0
	for state, count := range c.byState {
		if state != upToDate && state != dropped {
			toRun += count
		}
	}
	return fmt.Sprintf("%s of %s finished", humanize.Comma(int64(c.byState[done])), report.Count(toRun, "task"))
}

func (s *subject) answer(c census) string {
	switch {
	case s.Actual == nil:
		return s.planAnswer()
	case s.isDone():
		return sentences(s.doneAnswer(c), sentences(report.Missed(s.Missed, s.units.energy)...))
	}
	return sentences(s.endSentence(c), s.failedAnswer(), sentences(report.Missed(s.Missed, s.units.energy)...))
}

func (s *subject) isBadNews() bool {
	wentWell := s.isDone() || s.Status == state.StatusRunning
	return s.Actual != nil && (!wentWell || s.Failures != nil || s.Missed != nil)
}

func (s *subject) planAnswer() string {
	if len(s.Planned.Tasks) == 0 {
		return "Every task is up to date, so there is nothing to run."
	}
	work := fmt.Sprintf("This plan runs %s on %s.", report.Count(len(s.Planned.Tasks), "task"), placesPhrase(s.Planned))
	if s.Forecast.RestsOnGuesses() {
		const text = "There is no forecast yet, since the runtime is guessed for %s; a run measures it."
		return sentences(work, fmt.Sprintf(text, report.Count(s.Forecast.Guessed, "task")))
	}
	takes := "It should take " + timeAndCost(s.expected())
	if limits := s.units.limits(s.Limits); limits != "" && s.Limits.MissedBy(s.expected()) == nil {
		takes += ", within " + limits
	}
	if s.Alone != nil && s.Alone.Time != s.Planned.Time {
		takes += "; the device alone would take " + spoken(s.Alone.Time)
	}
	return sentences(work, takes+".")
}

// expected is the forecast, or else the plan's own figures.
func (s *subject) expected() schedule.Figures {
	if s.Forecast == nil || s.Forecast.RestsOnGuesses() {
		return s.Planned.Figures
	}
	return s.Forecast.Median
}

// placesPhrase names the sites that have tasks, or counts them if they are many.
func placesPhrase(t *timeline.Timeline) string {
	const mostNamed = 4
	var names []string
	for _, site := range t.Sites {
		if site.Lanes > 0 {
			names = append(names, site.Name)
		}
	}
	if len(names) > mostNamed {
		return report.Count(len(names), "site")
	}
	return report.Series(names)
}

func (s *subject) doneAnswer(c census) string {
	if c.byState[done] == 0 {
		return "Every task was up to date, so nothing ran."
	}
	took := fmt.Sprintf("The run finished its %s, and took %s.",
		report.Count(c.byState[done], "task"), timeAndCost(s.Actual.Figures))
	if s.Forecast.RestsOnGuesses() {
		return sentences(took, "There was no forecast, since some runtimes were yet to be measured.")
	}
	forecast := "The forecast was " + timeAndCost(s.expected())
	if c.added > 0 {
		forecast += ", and left out " + report.Count(c.added, "task") + " added on the way"
	}
	return sentences(took, forecast+".")
}

// endSentence is for a run that is not done.
func (s *subject) endSentence(c census) string {
	switch s.Status {
	case state.StatusRunning:
		return fmt.Sprintf("The run is still going, with %s after %s.", c.progress(), spoken(s.Actual.Time))
	case state.StatusKilled:
		return fmt.Sprintf("The run was killed, with %s. Run it again to go on from there.", c.progress())
	case string(outcome.StatusInterrupted):
		return fmt.Sprintf("The run was interrupted, with %s. Run it again to go on from there.", c.progress())
	case string(outcome.StatusFailed):
		return fmt.Sprintf("The run failed, with %s.", c.progress())
	}
	return fmt.Sprintf("The run's status is “%s”, with %s.", s.Status, c.progress())
}

func (s *subject) failedAnswer() string {
	if s.Failures == nil {
		return ""
	}
	first := failureSentence(s.Failures[0])
	them := "it"
	if more := len(s.Failures) - 1; more > 0 {
		first = strings.TrimSuffix(first, ".") + ", and there were " + report.Count(more+1, "failure") + " in all."
		them = "them"
	}
	blocked := 0
	for _, t := range s.Unfinished {
		if t.Because != "" {
			blocked++
		}
	}
	if blocked == 0 {
		return first
	}
	return fmt.Sprintf("%s Because of %s, %s did not run.", first, them, report.Count(blocked, "task"))
}

// lesserFacts go under the answer.
func (s *subject) lesserFacts(c census) string {
	var facts []string
	if !s.Began.IsZero() {
		facts = append(facts, "It began on "+s.Began.Format("2 January 2006 at 15:04 MST")+".")
	}
	if s.Solver != "" {
		facts = append(facts, "The solver was "+s.Solver+".")
	}
	if s.Replans > 0 {
		facts = append(facts, "The run made "+report.Count(s.Replans, "new plan")+" as it went.")
	}
	if c.moved > 0 {
		facts = append(facts, report.Count(c.moved, "task")+" ran elsewhere than first planned.")
	}
	if count := c.byState[upToDate]; count > 0 && count < len(s.tasks) {
		facts = append(facts, "Up to date already: "+report.Count(count, "task")+".")
	}
	if s.Resumes && s.Actual == nil {
		facts = append(facts, "Tasks that are up to date are left out, and their outputs count as inputs.")
	}
	if names := pricedStandIns(s.whole()); names != nil {
		facts = append(facts, "Local stand-ins, for which nothing is really charged: "+report.Series(names)+".")
	}
	if s.Waited {
		facts = append(facts, "Some tasks waited for other runs of yours.")
	}
	if s.Pending != nil {
		facts = append(facts, "Left out, since their tasks are not known yet: "+report.Series(s.Pending)+".")
	}
	if !s.hasLineage() && s.hasEnded() && !s.isDone() {
		facts = append(facts, "An earlier release wrote this record. "+
			"It does not say why a task failed, and it counts one that was stopped as failed.")
	}
	return sentences(facts...)
}

func pricedStandIns(t *timeline.Timeline) (names []string) {
	for _, site := range t.Sites {
		if site.IsStandIn && site.Cost > 0 {
			names = append(names, site.PoolOrName())
		}
	}
	return slices.Compact(names)
}
