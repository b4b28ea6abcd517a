// Package model compiles a workflow and a platform to dense arrays, and holds the one evaluator
// that turns a solver's choices into a timed, priced plan. It does no I/O.
package model

import (
	"fmt"
	"math"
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
	// Memory is each task's bytes.
	Memory []float64
	// Group is the index of each task's set of paired tasks in Groups, or None.
	Group  []int32
	Groups ragged.Lists

	Bundles []Bundle
	// Files are each bundle's files and Readers its tasks; Reads and Writes are each task's bundles.
	Files, Readers, Reads, Writes ragged.Lists
	// After lists the parents that pass a task no file.
	After ragged.Lists

	network
	// capacities holds the size of each resource that is shared over time: cores, memory, channels.
	capacities []float64
	// distrusted says that some call fits its timeout only when warm; trustWarmth admits it.
	distrusted, trustWarmth bool
}

// Site is a platform's site with what the evaluator derives from it.
type Site struct {
	*platform.Site
	// Place is where its tasks find and leave files: itself, or for a function the store.
	Place int32
	// Rent is the cost of each second up to its last work; 0 unless it is a VM billed by the wall.
	Rent float64
	// ColdCost is the price of a function's cold start.
	ColdCost   float64
	IsFunction bool

	cores, memory int32 // resources, or None
}

// Compile checks that every task has somewhere to run and builds the problem.
func Compile(g *workflow.Graph, pl *platform.Platform, goal schedule.Goal) (*Problem, error) {
	if err := pl.Validate(); err != nil {
		return nil, err
	}
	p := &Problem{
		Graph: g, Platform: pl,
		Shared: pl.Network != platform.Ideal, PerTask: pl.Accounting == platform.PerTask,
	}
	p.compileSites()
	p.compileNetwork()
	if err := p.compileBundles(); err != nil {
		return nil, err
	}
	p.compileGroups()
	if err := p.compileOptions(); err != nil {
		return nil, err
	}
	p.compileMemory()
	p.Reference = p.reference()
	if sum := p.Reference.Time + p.Reference.Energy + p.Reference.Cost; math.IsInf(sum, 0) || math.IsNaN(sum) {
		return nil, g.Workflow.Fault(nil, "the runtimes, sizes or prices are too large to add up; check their units")
	}
	return p.WithGoal(goal)
}

// WithGoal returns the same problem with another goal, sharing its arrays.
func (p *Problem) WithGoal(goal schedule.Goal) (*Problem, error) {
	goal, err := goal.Normalized()
	if err != nil {
		return nil, err
	}
	q := *p
	q.Goal, q.Caps, q.Rates = goal, goal.Limits.Caps(), goal.Weights.Per(p.Reference)
	return &q, nil
}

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

func (p *Problem) addResource(capacity float64) int32 {
	if math.IsInf(capacity, 1) {
		return None
	}
	p.capacities = append(p.capacities, capacity)
	return int32(len(p.capacities) - 1)
}

func (p *Problem) compileSites() {
	sites := p.Platform.Sites
	p.Device = int32(slices.IndexFunc(sites, func(s platform.Site) bool { return s.Kind == platform.Device }))
	p.Store = int32(slices.IndexFunc(sites, func(s platform.Site) bool { return s.Kind == platform.Store }))
	if p.Device != None && !p.PerTask {
		p.IdleWatts = sites[p.Device].Power.Idle
	}
	for i := range sites {
		s := Site{Site: &sites[i], Place: int32(i), cores: None, memory: None}
		switch {
		case s.Kind == platform.Function:
			s.IsFunction, s.Place = true, p.Store
			if !p.PerTask {
				s.ColdCost = s.callRate() * s.ColdStart
			}
		case s.Works():
			s.cores = p.addResource(s.Cores)
			if !p.PerTask {
				s.Rent = s.Price.PerHour / 3600
			}
		}
		p.Sites = append(p.Sites, s)
	}
}

// callRate is the price of a second of a function at its full memory.
func (s *Site) callRate() float64 {
	if s.Price.PerGBSecond == 0 {
		return 0
	}
	return s.Price.PerGBSecond * s.Memory / platform.GB
}

// compileMemory tracks a site's memory over time only where its cores could hold more than that.
func (p *Problem) compileMemory() {
	p.Memory = make([]float64, p.Tasks())
	perCore := make([]float64, len(p.Sites))
	for task := range int32(p.Tasks()) {
		p.Memory[task] = p.Task(task).Memory
		for _, o := range p.OptionsOf(task) {
			perCore[o.Site] = max(perCore[o.Site], p.Memory[task]/o.Share)
		}
	}
	for i := range p.Sites {
		if s := &p.Sites[i]; s.cores != None && perCore[i]*s.Cores > s.Memory {
			s.memory = p.addResource(s.Memory)
		}
	}
}

// compileGroups joins the tasks that same_site_as ties together, directly or through others.
func (p *Problem) compileGroups() {
	n := int32(p.Tasks())
	leader := make([]int32, n)
	for task := range n {
		leader[task] = task
	}
	find := func(task int32) int32 {
		for leader[task] != task {
			leader[task] = leader[leader[task]]
			task = leader[task]
		}
		return task
	}
	paired := make([]bool, n)
	for task := range n {
		if twin, ok := p.Graph.Task(p.Task(task).SameSiteAs); ok && twin != task {
			leader[find(task)] = find(twin)
			paired[task], paired[twin] = true, true
		}
	}
	p.Group = slices.Repeat([]int32{None}, int(n))
	var membership ragged.Lists
	groups := 0
	for task := range n {
		if paired[task] {
			root := find(task)
			if p.Group[root] == None {
				p.Group[root] = int32(groups)
				groups++
			}
			p.Group[task] = p.Group[root]
			membership.Add(p.Group[task])
		}
		membership.End()
	}
	p.Groups = membership.Invert(groups)
}

func (p *Problem) unknownSite(file, site string) error {
	return p.Graph.Workflow.Fault(nil, fmt.Sprintf("at: %q is said to be at %q, but the platform has no device, vm or store of that name", file, site))
}
