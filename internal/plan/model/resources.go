package model

import (
	"math"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// This file is about cores and memory, which every site has. Named resources, such as GPUs and licences, are in
// supplies.go, and the evaluator takes them in holding.go.

// DemandOf is the cores and memory that a task holds while it runs on a share. The engine counts by it too.
func DemandOf(t *workflow.Task, share float64) platform.Resources {
	return platform.Resources{Cores: share, Memory: t.Memory}
}

// Needs is the memory that a task holds wherever it runs. It has no cores, since a task can run on any share.
func (p *Problem) Needs(task int32) platform.Resources { return DemandOf(p.Task(task), 0) }

// Demand is the cores and memory that a task holds while it runs with one of its options.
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
