package stage

import (
	"cmp"
	"slices"
)

// rankSteps puts all steps in one order: by planned start, but never before a step that one waits
// for. Planned times alone would not do, since ties and rounding can put a child before its parent.
//
// Every queue serves its steps by rank, so the first unfinished step is always ready and at the
// front of its queue. That is why a run cannot deadlock. Named resources keep to this: see supply.
func (st *Stage) rankSteps() {
	// Of steps that start together, one that takes no time goes first: the plan gives it no room.
	lasts := func(s *Step) int { return cmp.Compare(s.Planned.Length(), 0) }
	slices.SortStableFunc(st.steps, func(a, b *Step) int {
		return cmp.Or(cmp.Compare(a.Planned.Start, b.Planned.Start), cmp.Compare(lasts(a), lasts(b)))
	})
	var ready stepHeap
	unmet := make([]int, len(st.steps))
	for i, s := range st.steps {
		s.rank = i
		unmet[i] = s.unmet
		if s.unmet == 0 {
			ready.add(s)
		}
	}

	// A dry run finds the order.
	order := make([]*Step, 0, len(st.steps))
	for len(ready) > 0 {
		s := ready.take()
		order = append(order, s)
		s.establish(ready.add)
	}
	for rank, s := range order {
		s.unmet = unmet[s.rank]
		s.rank = rank
		for _, f := range s.gives {
			f.holds = false
		}
	}
	st.steps = order
}
