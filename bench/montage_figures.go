package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/internal/view/page"
)

// quantity is one thing that a plan is judged by.
type quantity struct {
	name string
	unit page.Unit
	// format is for a table's cell.
	format string
	of     func(score) float64
}

var (
	planTime      = quantity{"time", page.Seconds, "%.2f s", func(s score) float64 { return s.Time }}
	planEnergy    = quantity{"energy", page.Joules, "%.0f J", func(s score) float64 { return s.Energy }}
	planCost      = quantity{"cost", page.Money, "$%.6f", func(s score) float64 { return s.Cost }}
	planObjective = quantity{"objective", page.Plain, "%.5f", func(s score) float64 { return s.objective }}
)

// published is what the MSR-GNN paper reports of its own policy against each rival.
type published struct{ milp, ga, greedy string }

// experiment is one figure of the MSR-GNN paper.
type experiment struct {
	title, figure string
	sweep
	quantity
	theirs published
}

func (r *montageResult) experiments() []experiment {
	return []experiment{
		{"time by size", "3a", r.sizes, planTime, published{"+3.5% to +4.1%", "down to -10.7%", "down to -17.5%"}},
		{"energy by size", "3b", r.sizes, planEnergy, published{"+5.1% to +5.5%", "down to -3.1%", "down to -9.1%"}},
		{"cost by size", "3c", r.sizes, planCost, published{"+4.5% to +5.6%", "down to -4.3%", "down to -9.9%"}},
		{"objective by size", "4", r.sizes, planObjective,
			published{"+2.0% to +5.7%", "down to -25.0%", "down to -28.8%"}},
		{"objective by VMs", "5", r.vms, planObjective,
			published{"+5.5% to +10.8%", "down to -16.8%", "down to -23.5%"}},
		{"objective by weights", "6", r.weights, planObjective,
			published{"+4.5% to +7.3%", "-12.4% to -7.8%", "-16.9% to -10.6%"}},
	}
}

func (r *montageResult) sections(effort string) []page.Section {
	unproven := 0
	for _, c := range r.all {
		if c.program.Status != "optimal" {
			unproven++
		}
	}
	summary := page.Section{
		Title: "MSR-GNN: our policy beside the paper's",
		Note: fmt.Sprintf("Each cell is the policy against a rival, over an experiment's cases. "+
			"Below 0 the policy is better. %s Its plan is not proven in %d of %d cases.", effort, unproven, len(r.all)),
		Table: [][]string{{
			"experiment", "against milp", "the paper's", "against hybrid-ga", "the paper's",
			"against greedy-tec", "the paper's", "against auto", "against the best known",
		}},
	}
	var figures []page.Section
	for _, e := range r.experiments() {
		summary.Table = append(summary.Table, []string{
			e.title, e.against(milpSolver), e.theirs.milp, e.against(gaSolver), e.theirs.ga,
			e.against(greedySolver), e.theirs.greedy, e.against("auto"), e.againstKnown(),
		})
		figure := page.Section{Title: "MSR-GNN: " + e.title, Note: e.note(), Table: e.table(), Plots: e.plots()}
		figures = append(figures, figure)
	}
	return slices.Concat([]page.Section{summary}, figures, []page.Section{r.proofs()})
}

func (e experiment) against(rival string) string {
	var ratios []float64
	for _, c := range e.results {
		ratios = append(ratios, e.of(c.of(policySolver))/e.of(c.of(rival)))
	}
	return span(ratios)
}

// againstKnown is empty unless every case has a known plan.
func (e experiment) againstKnown() string {
	var ratios []float64
	for _, c := range e.results {
		if c.known == nil {
			return ""
		}
		ratios = append(ratios, e.of(c.of(policySolver))/e.of(c.known.score))
	}
	return span(ratios)
}

func (e experiment) note() string {
	note := fmt.Sprintf("As the paper's figure %s. Lower is better.", e.figure)
	first := e.results[0]
	last := e.results[len(e.results)-1]
	if first.tasks == last.tasks {
		note += fmt.Sprintf(" The Montage has %d tasks.", first.tasks)
	}
	if e.name != planObjective.name {
		note += " Plans are made for the balanced objective, so none need be the best by this figure alone."
	}
	return note
}

func (e experiment) table() [][]string {
	table := [][]string{slices.Concat([]string{e.varied}, montageSolvers, []string{"milp's status", "best known"})}
	for i, c := range e.results {
		cells := []string{e.labels[i]}
		known := ""
		for _, s := range c.scores {
			cells = append(cells, fmt.Sprintf(e.format, e.of(s)))
		}
		if c.known != nil {
			known = fmt.Sprintf(e.format, e.of(c.known.score))
		}
		table = append(table, append(cells, c.program.Status, known))
	}
	return table
}

func (e experiment) plots() []page.Plot {
	x := page.Axis{Label: e.varied, Names: e.labels}
	all := grouped("Every solver", x, page.Axis{Label: e.name, Unit: e.unit, FromZero: true}, montageSolvers,
		func(group, solver int) float64 { return e.of(e.results[group].scores[solver]) })
	// The greedy solvers for one figure are so far off that they hide the differences among the rest.
	closest := montageSolvers[:slices.Index(montageSolvers, milpSolver)]
	againstMILP := page.Axis{Label: e.name + " against milp's", Unit: page.Percent}
	near := grouped("Against milp", x, againstMILP, closest, func(group, solver int) float64 {
		c := e.results[group]
		return e.of(c.scores[solver])/e.of(c.of(milpSolver)) - 1
	})
	known := page.Series{Name: "best known", Style: page.Points}
	for i, c := range e.results {
		if c.known != nil {
			known.Add(page.Point{X: float64(i) + 0.35, Y: e.of(c.known.score)/e.of(c.of(milpSolver)) - 1})
		}
	}
	ends := []page.Point{{X: -0.4}, {X: float64(len(e.labels)) - 0.6}}
	zero := page.Series{Name: milpSolver, Style: page.Guide, Points: ends}
	near.Series = append(near.Series, zero, known)
	return []page.Plot{all, near}
}

// proofs says how far the MILP's plans can stand for the optimum.
func (r *montageResult) proofs() page.Section {
	s := page.Section{
		Title: "MSR-GNN: how good the MILP's plans are",
		Note: "A plan that met the time limit is not proven. " +
			"Status and gap speak of the program, whose slots only approximate the problem.",
		Table: [][]string{{
			"tasks", "VMs", "weights", "solver", "status", "its gap",
			"above our bound", "against the best known", "which is",
		}},
	}
	for _, c := range r.all {
		objective := c.of(milpSolver).objective
		against := ""
		proof := ""
		if c.known != nil {
			against = change(objective / c.known.objective)
			proof = "not proven"
			if c.known.proved {
				proof = "proven"
			}
		}
		status, gap := describeProgram(c.program)
		s.Table = append(s.Table, []string{
			strconv.Itoa(c.tasks), strconv.Itoa(c.vms), c.prefer, c.program.Solver, status, gap,
			change(objective / c.bound), against, proof,
		})
	}
	return s
}
