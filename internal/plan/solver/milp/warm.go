package milp

import (
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// firstPlan is the best of the list solvers' plans.
func firstPlan(e *model.Evaluator) *model.Solution {
	plans := []*model.Solution{list.HEFT(e)}
	for _, weights := range []schedule.Figures{e.Goal.Weights, {Time: 1}, {Energy: 1}, {Cost: 1}} {
		plans = append(plans, list.Greedy(e, weights))
	}
	if local, err := list.Local(e); err == nil {
		plans = append(plans, local)
	}
	return e.Best(plans...)
}

// fitToSlots times a solution by the program's rules, under which it may take longer. It returns
// each task's slot, and the length.
func (l *layout) fitToSlots(s *model.Solution) (slots []int, length float64) {
	slots = make([]int, l.Tasks())
	finish := make([]float64, l.Tasks())
	used := make([][]float64, len(l.resources))
	arrival := func(bundle, place int32) float64 {
		from, ready := model.None, 0.0
		if producer := l.Bundles[bundle].Producer; producer != model.None {
			from = l.Options[s.Choice[producer]].Site
			ready = finish[producer]
		}
		t, _ := l.trip(bundle, from, place)
		return max(ready+t.seconds, t.earliest)
	}
	for _, task := range s.Order {
		o := &l.Options[s.Choice[task]]
		start := l.Sites[o.Site].Boot
		for _, parent := range l.After.At(task) {
			start = max(start, finish[parent])
		}
		for _, bundle := range l.Reads.At(task) {
			start = max(start, arrival(bundle, l.Sites[o.Site].Place))
		}
		slots[task] = l.occupy(used, task, o, l.slotOf(start))
		finish[task] = max(start, float64(slots[task])*l.slot) + l.seconds(o)
		length = max(length, finish[task])
	}
	for bundle, b := range l.Bundles {
		if b.Result {
			length = max(length, arrival(int32(bundle), b.Target))
		}
	}
	return slots, math.Nextafter(length, math.Inf(1))
}

// occupy takes the first slots from a given one that have room for a task, and returns the first.
func (l *layout) occupy(used [][]float64, task int32, o *model.Option, first int) int {
	for slot := first; slot < first+l.span(o); slot++ {
		for i, r := range l.resources {
			if r.serves(o.Site) && slot < len(used[i]) && used[i][slot]+r.demand(task, o) > r.capacity*(1+1e-9) {
				first = slot + 1
			}
		}
	}
	for i, r := range l.resources {
		for slot := first; r.serves(o.Site) && slot < first+l.span(o); slot++ {
			for len(used[i]) <= slot {
				used[i] = append(used[i], 0)
			}
			used[i][slot] += r.demand(task, o)
		}
	}
	return first
}

// warmStart gives the binary variables their values for a solution. Solvers work out the others.
func (f *formulation) warmStart(s *model.Solution, slots []int) []float64 {
	values := make([]float64, len(f.columns))
	for task, option := range s.Choice {
		if f.chosen[option] == absent {
			continue
		}
		values[f.chosen[option]] = 1
		first, _ := f.window(int32(task), &f.Options[option])
		if i := slots[task] - first; i >= 0 && i < len(f.slots[option]) {
			values[f.slots[option][i]] = 1
		}
	}
	return values
}
