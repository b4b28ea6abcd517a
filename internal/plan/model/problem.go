// Package model compiles a workflow and a platform to dense arrays, and holds the one evaluator
// that turns a solver's choices into a timed, priced plan. It does no I/O.
//
// Compile makes a Problem. For each task it lists the options, which are a site and a share of its
// cores, on the sites that Eligibility allows. A solver picks an option for each task and an order;
// that is a Solution. The Evaluator gives a solution its times, its transfers and its Score.
package model

import (
	"slices"

	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// None stands for no task, site or hop.
const None int32 = -1

// Problem is a workflow on a platform, with a goal. It never changes, so solvers may share it.
// Tasks and sites are known by their index in the workflow and the platform.
type Problem struct {
	Graph    *workflow.Graph
	Platform *platform.Platform
	Goal     schedule.Goal
	// Reference holds what the figures are divided by, and Rates what one unit of each adds to
	// the objective.
	Reference, Rates schedule.Figures
	// Caps are the goal's limits, +Inf for none.
	Caps schedule.Figures

	Sites []Site
	// Device and Store are site indexes, or None.
	Device, Store int32
	// Shared and PerTask name the network and the accounting.
	Shared, PerTask bool
	// IdleWatts is what the device draws for the whole run; 0 under per-task accounting.
	IdleWatts float64

	// Options lists the ways to run each task, task by task and then by site and rising share.
	Options     []Option
	firstOption []int32
	// Memory is each task's bytes, for the evaluator's inner loop. Other code uses Needs and Demand.
	Memory []float64
	// Supplies are the named resources that could run out, and needs lists what each task asks for.
	Supplies []Supply
	needs    [][]need
	// Group is the index of each task's set of paired tasks in Groups, or None.
	Group  []int32
	Groups ragged.Lists

	Bundles []Bundle
	// Files are each bundle's files and Readers its tasks; Reads and Writes are each task's bundles.
	Files, Readers, Reads, Writes ragged.Lists
	// supplied lists the bundles that no task makes.
	supplied []int32
	// After lists the parents that pass a task no file.
	After ragged.Lists

	network
	// capacities holds the size of each resource that is shared over time: cores, memory, supplies, channels.
	capacities  []float64
	eligibility Eligibility
	// farData is nil unless some options have been left out in order to keep work near its data.
	farData *farData
	// hasWarmOnlyCalls is set if some call was refused because it fits its timeout only when warm.
	hasWarmOnlyCalls bool
}

// Site is a platform's site with what the evaluator derives from it.
type Site struct {
	*platform.Site
	// Place is where its tasks find and leave files: itself, or for a function the store.
	Place int32
	// Rent is the cost of each second for which it is on; 0 unless it is a VM billed by the wall.
	Rent float64
	// StartsLate means that rent begins one boot before its first work, and not at time 0.
	StartsLate bool
	// Like is the first of the VMs that this one could change places with in any plan, which may be itself.
	Like int32
	// Machines is how many like VMs it stands for: 1, except in a problem that Merged gives.
	Machines float64
	// ColdCost is the price of a function's cold start.
	ColdCost float64
	// CallBased, works and keepsPrivate are the site's RunsCalls, Works and KeepsPrivate. They are read
	// once, since loops over every task and site ask for them.
	CallBased           bool
	works, keepsPrivate bool

	// cores and memory are indexes into the problem's capacities, or None where there is no limit.
	cores, memory int32
	// supplies holds, for each name that a task needs, an index into the problem's supplies or None.
	supplies []int32
}

// WithGoal returns the same problem with another goal, sharing its arrays. A goal in money keeps its
// prices, and gets the weights that follow from this problem's references.
func (p *Problem) WithGoal(goal schedule.Goal) (*Problem, error) {
	goal, rates, err := goal.At(p.Reference)
	if err != nil {
		return nil, err
	}
	q := *p
	q.Goal = goal
	q.Caps = goal.Limits.Caps()
	q.Rates = rates
	return &q, nil
}

// StatedRates give the objective that a plan states. They differ from Rates in that a figure whose reference
// is 0 never counts, even if the goal has a price for it.
func (p *Problem) StatedRates() schedule.Figures { return p.Goal.Weights.Per(p.Reference) }

// Tasks is the number of tasks.
func (p *Problem) Tasks() int { return len(p.Graph.Workflow.Tasks) }

// Task returns a task as the workflow states it.
func (p *Problem) Task(task int32) *workflow.Task { return &p.Graph.Workflow.Tasks[task] }

// SecondRate is what one more second of the whole run adds to the objective, idle energy included.
func (p *Problem) SecondRate() float64 { return p.Rates.Time + p.Rates.Energy*p.IdleWatts }

// SiteIndex finds a site by name, or returns None.
func (p *Problem) SiteIndex(name string) int32 {
	return int32(slices.IndexFunc(p.Sites, func(s Site) bool { return s.Name == name }))
}

// callRate is the price of a second of a function at its full memory.
func (s *Site) callRate() float64 {
	if s.Price.PerGBSecond == 0 {
		return 0
	}
	return s.Price.PerGBSecond * s.Memory / platform.GB
}
