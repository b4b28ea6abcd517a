package engine

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/workflow"
)

const (
	// scouts is how many tasks of a kind go early, and longestApproach how many others may go early for one.
	scouts, longestApproach = 3, 16
)

// sendScouts moves a few tasks of each kind whose runtime is a guess to the front of the order, with
// all that they wait for, so that the rest can soon be planned from measurements. Steps must be ranked.
func (c *compiler) sendScouts() {
	candidates := map[string][]*step{}
	sent := map[string]int{}
	approach := make([]int, len(c.tasks))
	for _, s := range c.steps {
		if s.kind != runTask {
			continue
		}
		for _, parent := range c.graph.Parents(s.task) {
			if c.tasks[parent] != nil {
				approach[s.task] = min(approach[s.task]+1+approach[parent], longestApproach+1)
			}
		}
		switch t := c.taskOf(s); {
		case t.Trust().Basis != workflow.Guessed && t.Trust().Basis != workflow.Outdated:
		case s.state == active:
			sent[t.KindName()]++
		case approach[s.task] <= longestApproach:
			candidates[t.KindName()] = append(candidates[t.KindName()], s)
		}
	}
	chosen := false
	for kind, steps := range candidates {
		if len(steps) <= scouts {
			continue
		}
		// The middle and the two ends of their sizes give the line its best slope.
		slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(c.inputBytes(a), c.inputBytes(b)) })
		for _, i := range []int{len(steps) / 2, len(steps) - 1, 0}[:max(0, scouts-sent[kind])] {
			steps[i].scout, chosen = true, true
		}
	}
	if !chosen {
		return
	}
	for _, s := range slices.Backward(c.steps) {
		for _, given := range s.gives {
			s.scout = s.scout || slices.ContainsFunc(given.waiters, func(waiter *step) bool { return waiter.scout })
		}
	}
	var early, others []*step
	for _, s := range c.steps {
		if s.scout {
			early = append(early, s)
		} else {
			others = append(others, s)
		}
	}
	c.steps = slices.Concat(early, others)
	for rank, s := range c.steps {
		s.rank = rank
	}
}

func (c *compiler) inputBytes(s *step) (bytes float64) {
	for _, input := range c.graph.Inputs(s.task) {
		bytes += c.graph.Files[input].Size
	}
	return bytes
}
