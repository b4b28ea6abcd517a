package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/schedule"
)

// makespans gives the least of a solver's makespans, and their variance.
func makespans(s schedule.Standing) (best, variance float64) {
	seconds := s.Time / s.Mean // of makespan in a unit of the objective
	return s.Best * seconds, s.Spread * s.Spread * seconds * seconds
}

// section has the standings, and the first seed's convergence and diversity.
func (r *solverComparison) section(title, effort string) page.Section {
	s := page.Section{
		Title: title,
		Note: "Makespans are in seconds. " + effort +
			" Diversity, and its change from round to round, are means over the second half of every run." +
			" Curves are of the first seed.",
		Table: [][]string{{"solver", "best", "mean", "variance", "gap to bound", "diversity", "its change", "solve"}},
	}
	var searches []page.Search
	for _, standing := range r.Solvers {
		var diversity, swing string
		if runs := r.runsOf(standing.Solver); runs != nil {
			mean, step := lateDiversity(runs)
			diversity = fmt.Sprintf("%.1f%%", 100*mean)
			swing = fmt.Sprintf("%.1f%%", 100*step)
			searches = append(searches, inSeconds(runs[0]))
		}
		best, variance := makespans(standing)
		s.Table = append(s.Table, []string{
			standing.Solver,
			fmt.Sprintf("%.2f", best), fmt.Sprintf("%.2f", standing.Time), fmt.Sprintf("%.2g", variance),
			percent(1 + *standing.Gap), diversity, swing, fmt.Sprintf("%.2f s", standing.SolveSeconds),
		})
	}
	var curves page.Page
	curves.AddSearches(searches...)
	if curves.Sections != nil {
		s.Plots = curves.Sections[0].Plots
		s.Plots[0].Y.Label = "best makespan in seconds"
	}
	return s
}

// inSeconds puts a run's makespans in place of its objectives.
func inSeconds(run page.Search) page.Search {
	run.Rounds = slices.Clone(run.Rounds)
	for i := range run.Rounds {
		run.Rounds[i].Best = run.Rounds[i].Time
	}
	return run
}

// lateDiversity gives the mean diversity once runs have settled, and its mean change in a round.
func lateDiversity(runs []page.Search) (mean, step float64) {
	var values, steps []float64
	for _, run := range runs {
		for i := len(run.Rounds) / 2; i < len(run.Rounds); i++ {
			now := run.Rounds[i].Diversity
			before := run.Rounds[max(0, i-1)].Diversity
			values = append(values, now)
			steps = append(steps, math.Abs(now-before))
		}
	}
	return stat.Mean(values, nil), stat.Mean(steps, nil)
}

// bySize sets the comparisons side by side.
func bySize(comparisons []*solverComparison) page.Section {
	s := page.Section{
		Title: "HHRL: makespan by size",
		Note: "As the paper's table 4 and figure 4, where HHRL has the best mean and the least variance. " +
			"Cells are the mean in seconds, with its variance.",
		Table: [][]string{{"solver"}},
	}
	x := page.Axis{Label: "tasks"}
	for _, r := range comparisons {
		x.Names = append(x.Names, strconv.Itoa(r.tasks))
		s.Table[0] = append(s.Table[0], fmt.Sprint(r.tasks, " tasks"))
	}
	var names []string
	var searching []int
	for i, standing := range comparisons[0].Solvers {
		cells := []string{standing.Solver}
		for _, r := range comparisons {
			cell := fmt.Sprintf("%.2f", r.Solvers[i].Time)
			if len(standing.Runs) > 1 {
				_, variance := makespans(r.Solvers[i])
				cell += fmt.Sprintf(" (%.2g)", variance)
			}
			cells = append(cells, cell)
		}
		s.Table = append(s.Table, cells)
		// On fifo's scale, the rest would be one line.
		if solver.FamilyOf(standing.Solver) != solver.List {
			names = append(names, standing.Solver)
			searching = append(searching, i)
		}
	}
	plot := func(title string, y page.Axis, value func(r *solverComparison, s schedule.Standing) float64) page.Plot {
		return grouped(title, x, y, names, func(group, i int) float64 {
			c := comparisons[group]
			return value(c, c.Solvers[searching[i]])
		})
	}
	variance := func(_ *solverComparison, s schedule.Standing) float64 {
		_, variance := makespans(s)
		return variance
	}
	gap := page.Axis{Label: "above our bound", Unit: page.Percent, FromZero: true}
	s.Plots = []page.Plot{
		plot("Best", gap, func(r *solverComparison, s schedule.Standing) float64 { return s.Best/r.LowerBound - 1 }),
		plot("Mean", gap, func(_ *solverComparison, s schedule.Standing) float64 { return *s.Gap }),
		plot("Variance", page.Axis{Label: "s²", FromZero: true}, variance),
	}
	return s
}

var (
	diversityBands = [...]string{"high", "medium", "low"}
	actions        = [...]string{"ga", "aco", "pso", "fpso"}
	// publishedChoices is how many of the HHRL paper's 6,000 choices fell in each band.
	publishedChoices = [len(diversityBands)]float64{1126, 2856, 2018}
)

// choices counts how often hhrl took each action in each band of diversity.
type choices [len(diversityBands)][len(actions)]float64

func (c *choices) add(rounds []schedule.Round) error {
	for _, round := range rounds {
		_, name, _ := strings.Cut(round.State, "/")
		band := slices.Index(diversityBands[:], name)
		action := slices.Index(actions[:], round.Action)
		if band < 0 || action < 0 {
			return fmt.Errorf("hhrl chose %q in the state %q, and one of them is unknown", round.Action, round.State)
		}
		c[band][action]++
	}
	return nil
}

func (c *choices) section(cases string) page.Section {
	s := page.Section{
		Title: "HHRL: actions by diversity, " + cases,
		Note: "As the paper's figure 6, where GA leads at high diversity, and PSO and fuzzy PSO at low. " +
			"Half of all choices are random, so a share tends to lie between 17% and 50%.",
		Table: [][]string{slices.Concat([]string{"diversity", "choices", "of all", "the paper's"}, actions[:])},
	}
	var inBand [len(diversityBands)]float64
	for band := range c {
		inBand[band] = floats.Sum(c[band][:])
	}
	share := func(part float64, all []float64) string {
		if floats.Sum(all) == 0 {
			return ""
		}
		return fmt.Sprintf("%.0f%%", 100*part/floats.Sum(all))
	}
	for band, name := range diversityBands {
		ours := share(inBand[band], inBand[:])
		theirs := share(publishedChoices[band], publishedChoices[:])
		cells := []string{name, fmt.Sprint(inBand[band]), ours, theirs}
		for _, count := range c[band] {
			cells = append(cells, share(count, c[band][:]))
		}
		s.Table = append(s.Table, cells)
	}
	x := page.Axis{Label: "diversity", Names: diversityBands[:]}
	y := page.Axis{Label: "share of the band's choices", Unit: page.Percent, FromZero: true}
	shareInBand := func(band, action int) float64 { return c[band][action] / inBand[band] }
	s.Plots = []page.Plot{grouped("", x, y, actions[:], shareInBand)}
	return s
}

// commonestState gives the state in which most rounds began, and their share of all rounds.
func commonestState(runs []page.Search) (state string, share float64) {
	counts := map[string]float64{}
	total := 0.0
	for _, run := range runs {
		for _, round := range run.Rounds {
			counts[round.State]++
			total++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > counts[state] {
			state = name
		}
	}
	return state, counts[state] / total
}
