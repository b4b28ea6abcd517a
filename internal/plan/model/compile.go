package model

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// compiler fills in a problem. Nothing else writes to one.
type compiler struct {
	*Problem
	siteByName  map[string]int32
	sitesByPool map[string][]int32
}

// newCompiler compiles the sites, the groups of paired tasks and the rule of eligibility. These cannot fail.
func newCompiler(g *workflow.Graph, pl *platform.Platform) *compiler {
	c := &compiler{Problem: &Problem{
		Graph: g, Platform: pl,
		Shared: pl.Network != platform.Ideal, PerTask: pl.Accounting == platform.PerTask,
	}}
	c.compileSites()
	c.indexSites()
	c.compileGroups()
	c.eligibility = eligibilityOf(c.Problem, false)
	return c
}

// Compile checks that every task has somewhere to run and builds the problem.
func Compile(g *workflow.Graph, pl *platform.Platform, goal schedule.Goal) (*Problem, error) {
	if err := pl.Validate(); err != nil {
		return nil, err
	}
	c := newCompiler(g, pl)
	c.compileNetwork()
	// These two take most of the time, and neither reads what the other writes.
	var bundlesErr error
	var bundling sync.WaitGroup
	bundling.Go(func() { bundlesErr = c.compileBundles() })
	optionsErr := c.compileOptions()
	bundling.Wait()
	if err := cmp.Or(bundlesErr, optionsErr); err != nil {
		return nil, err
	}
	c.compileMemory()
	c.compileSupplies()
	c.compileLikeness()
	c.keepWorkNearData()
	c.Reference = c.reference()
	if sum := c.Reference.Time + c.Reference.Energy + c.Reference.Cost; math.IsInf(sum, 0) || math.IsNaN(sum) {
		return nil, g.Workflow.Fault(nil, "the runtimes, sizes or prices are too large to add up; check their units")
	}
	return c.WithGoal(goal)
}

// Relaxed returns the problem with every option that a valid plan could take, which is what a
// lower bound must cover. It is not fit to be evaluated.
func (p *Problem) Relaxed() *Problem {
	p = p.Anywhere()
	if !p.hasWarmOnlyCalls {
		return p
	}
	c := &compiler{Problem: new(*p)}
	c.indexSites()
	c.eligibility = eligibilityOf(c.Problem, true)
	_ = c.compileOptions() // it found an option for every task before, and now finds more
	return c.Problem
}

func (c *compiler) compileSites() {
	sites := c.Platform.Sites
	c.Device = int32(slices.IndexFunc(sites, func(s platform.Site) bool { return s.IsDevice() }))
	c.Store = int32(slices.IndexFunc(sites, func(s platform.Site) bool { return s.IsStore() }))
	if c.Device != None && !c.PerTask {
		c.IdleWatts = sites[c.Device].Power.Idle
	}
	for i := range sites {
		s := Site{Site: &sites[i], Place: int32(i), Like: int32(i), Machines: 1, cores: None, memory: None}
		s.CallBased = s.RunsCalls()
		s.works = s.Works()
		s.keepsPrivate = s.KeepsPrivate()
		if !s.KeepsFiles() {
			s.Place = c.Store
		}
		switch {
		case s.CallBased:
			if !c.PerTask {
				s.ColdCost = s.callRate() * s.ColdStart
			}
		case s.works:
			s.cores = c.addCapacity(s.Cores)
			if !c.PerTask {
				s.Rent = s.Price.PerHour / 3600
			}
			s.StartsLate = s.Rent > 0 && s.StartsOnDemand()
		}
		c.Sites = append(c.Sites, s)
	}
}

func (c *compiler) indexSites() {
	c.siteByName = make(map[string]int32, len(c.Sites))
	c.sitesByPool = map[string][]int32{}
	for i, s := range c.Sites {
		c.siteByName[s.Name] = int32(i)
		if s.Pool != "" {
			c.sitesByPool[s.Pool] = append(c.sitesByPool[s.Pool], int32(i))
		}
	}
}

// compileGroups joins the tasks that same_site_as ties together, directly or through others.
func (c *compiler) compileGroups() {
	n := int32(c.Tasks())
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
		if partner, ok := c.Graph.Task(c.Task(task).SameSiteAs); ok && partner != task {
			leader[find(task)] = find(partner)
			paired[task] = true
			paired[partner] = true
		}
	}
	c.Group = slices.Repeat([]int32{None}, int(n))
	membership := ragged.WithRoom(int(n), 0)
	groups := 0
	for task := range n {
		if paired[task] {
			root := find(task)
			if c.Group[root] == None {
				c.Group[root] = int32(groups)
				groups++
			}
			c.Group[task] = c.Group[root]
			membership.Add(c.Group[task])
		}
		membership.End()
	}
	c.Groups = membership.Invert(groups)
}
