package model

import (
	"math"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Eligibility, the fast paths for bags and the MILP take a task's demand from this file and a site's
// capacity from Site.Capacity, and treat them as platform.Resources. So planning needs a new resource,
// such as GPUs, in three places:
//
//  1. DemandOf reads it from the task, and refusal.go names it when a site has too little.
//  2. The evaluator keeps a timeline for each resource, since whole values would slow its inner loop.
//     compileMemory shows how to add a timeline, and Evaluator.hold claims from it.
//  3. The package checker, which shares none of this on purpose, checks it in checkSite and checkMachine.

// DemandOf is all that a task holds while it runs on a share of cores. The engine counts by it too.
func DemandOf(t *workflow.Task, share float64) platform.Resources {
	return platform.Resources{Cores: share, Memory: t.Memory}
}

// Needs is what a task holds wherever it runs. It has no cores, since a task can run on any share.
func (p *Problem) Needs(task int32) platform.Resources { return DemandOf(p.Task(task), 0) }

// Demand is all that a task holds while it runs with one of its options.
func (p *Problem) Demand(task int32, o *Option) platform.Resources {
	return DemandOf(p.Task(task), o.Share)
}

// addCapacity gives the evaluator a timeline for something that is shared over time, and returns its
// index. What has no limit needs none.
func (c *compiler) addCapacity(capacity float64) int32 {
	if math.IsInf(capacity, 1) {
		return None
	}
	c.capacities = append(c.capacities, capacity)
	return int32(len(c.capacities) - 1)
}

// compileMemory fills in Memory. It gives a site's memory a timeline only if that could run out before the cores.
func (c *compiler) compileMemory() {
	c.Memory = make([]float64, c.Tasks())
	memoryPerCore := make([]float64, len(c.Sites))
	for task := range int32(c.Tasks()) {
		c.Memory[task] = c.Needs(task).Memory
		for _, o := range c.OptionsOf(task) {
			memoryPerCore[o.Site] = max(memoryPerCore[o.Site], c.Memory[task]/o.Share)
		}
	}
	for i := range c.Sites {
		if s := &c.Sites[i]; s.cores != None && memoryPerCore[i]*s.Cores > s.Memory {
			s.memory = c.addCapacity(s.Memory)
		}
	}
}
