package list

import (
	"context"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// MinMin places, again and again, the ready task that can end soonest, where it does so.
func MinMin(ctx context.Context, e *model.Evaluator) *model.Solution {
	return byBestFinish(ctx, e, func(a, b float64) bool { return a < b })
}

// MaxMin places, again and again, the ready task whose soonest end is latest, where it ends soonest.
func MaxMin(ctx context.Context, e *model.Evaluator) *model.Solution {
	return byBestFinish(ctx, e, func(a, b float64) bool { return a > b })
}

// finishCache remembers when each option of a ready task would end. Placing a task only delays
// others, so an old entry is a floor and needs a new trial only when it is the task's lowest. The
// two exceptions, a new copy of an input and a warmed instance, clear the entry.
type finishCache struct {
	*builder
	finish []float64
	// tried is the clock at which each option was tried; changed, at which each site last changed.
	tried, changed []int32
	// linksChanged is the clock of the last hop on a shared network.
	linksChanged, clock int32
	// suppliesChanged is the clock of the last task that drew on a supply which all sites share.
	suppliesChanged int32
}

func (c *finishCache) best(task int32) (int32, float64) {
	first, end := c.OptionRange(task)
	usesLinks := len(c.Reads.At(task))+len(c.Writes.At(task)) > 0
	for {
		best := model.None
		for option := first; option < end; option++ {
			if (best == model.None || c.finish[option] < c.finish[best]) && c.open(task, option) {
				best = option
			}
		}
		site := c.Options[best].Site
		changed := c.changed[site]
		if usesLinks {
			changed = max(changed, c.linksChanged)
		}
		if c.suppliesChanged > changed && c.DrawsOnPlatform(task, site) {
			changed = c.suppliesChanged
		}
		if c.tried[best] > changed {
			return best, c.finish[best]
		}
		trial := c.Try(task, best, model.Fastest)
		c.finish[best] = trial.Done
		c.tried[best] = c.clock
		if trial.Stranded {
			c.finish[best] = math.MaxFloat64
		}
	}
}

func (c *finishCache) forget(first, end int32) {
	clear(c.finish[first:end])
	clear(c.tried[first:end])
}

func (c *finishCache) place(task, option int32, ready []int32) {
	site := c.Options[option].Site
	for _, bundle := range c.Reads.At(task) {
		if _, there := c.Arrival(bundle, c.Sites[site].Place); !there {
			for _, reader := range c.Readers.At(bundle) {
				c.forget(c.OptionRange(reader))
			}
		}
	}
	if s := &c.Sites[site]; s.CallBased && s.KeepWarm > 0 && s.ColdStart > 0 {
		for _, other := range ready {
			if there := c.OptionAt(other, site); there != model.None {
				c.forget(there, there+1)
			}
		}
	}
	moves := c.Moves()
	c.commit(task, option, model.Fastest)
	c.changed[site] = c.clock
	if c.Shared && c.Moves() > moves {
		c.linksChanged = c.clock
	}
	if c.DrawsOnPlatform(task, site) {
		c.suppliesChanged = c.clock
	}
	c.clock++
}

// byBestFinish takes time quadratic in the tasks that are ready together. When ctx ends, it
// places the rest in the graph's order.
func byBestFinish(ctx context.Context, e *model.Evaluator, prefer func(a, b float64) bool) *model.Solution {
	g := e.Graph
	c := &finishCache{
		builder: newBuilder(e, emptySolution(e.Problem)), clock: 1,
		finish:  make([]float64, len(e.Options)),
		tried:   make([]int32, len(e.Options)),
		changed: make([]int32, len(e.Sites)),
	}
	waiting := make([]int, e.Tasks())
	var ready []int32
	for task := range int32(e.Tasks()) {
		waiting[task] = len(g.Parents(task))
		if waiting[task] == 0 {
			ready = append(ready, task)
		}
	}
	for len(ready) > 0 && ctx.Err() == nil {
		pick := 0
		pickOption := model.None
		pickFinish := 0.0
		for i, task := range ready {
			option, finish := c.best(task)
			if i == 0 || prefer(finish, pickFinish) {
				pick = i
				pickOption = option
				pickFinish = finish
			}
		}
		task := ready[pick]
		ready = slices.Delete(ready, pick, pick+1)
		c.place(task, pickOption, ready)
		for _, child := range g.Children(task) {
			waiting[child]--
			if waiting[child] == 0 {
				ready = append(ready, child)
			}
		}
	}
	placed := func(task int32) bool { return c.solution.Choice[task] != model.None }
	rest := slices.DeleteFunc(slices.Clone(g.Order), placed)
	c.follow(&Rule{Order: rest, Route: model.Fastest, Rank: earliestFinish(e.Problem)})
	return c.solution
}
