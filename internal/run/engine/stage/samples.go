package stage

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/workflow"
)

const (
	// samplesPerKind is how many tasks of a kind go early.
	samplesPerKind = 3
	// mostAncestors is how many other tasks may go early for the sake of one of those.
	mostAncestors = 16
)

// moveSamplesForward moves a few tasks of each kind whose runtime is a guess to the front of the order,
// with all that they wait for, so that the rest can soon be planned from measurements. Steps must be ranked.
func (st *Stage) moveSamplesForward(work *Workload) {
	samples := st.chooseSamples(work)
	if samples == nil {
		return
	}
	for _, s := range samples {
		s.early = true
	}
	isEarly := func(s *Step) bool { return s.early }
	for _, s := range slices.Backward(st.steps) {
		for _, given := range s.gives {
			s.early = s.early || slices.ContainsFunc(given.waiters, isEarly)
		}
	}
	var early, others []*Step
	for _, s := range st.steps {
		if s.early {
			early = append(early, s)
		} else {
			others = append(others, s)
		}
	}
	st.steps = slices.Concat(early, others)
	for rank, s := range st.steps {
		s.rank = rank
	}
}

func (st *Stage) chooseSamples(work *Workload) (samples []*Step) {
	candidates := map[string][]*Step{}
	running := map[string]int{}
	ancestors := make([]int, len(st.tasks))
	for _, s := range st.steps {
		if s.Kind != RunTask {
			continue
		}
		for _, parent := range work.Graph.Parents(s.Task) {
			if st.tasks[parent] != nil {
				ancestors[s.Task] = min(ancestors[s.Task]+1+ancestors[parent], mostAncestors+1)
			}
		}
		t := work.Task(s.Task)
		if basis := t.Trust().Basis; basis != workflow.Guessed && basis != workflow.Outdated {
			continue
		}
		if s.state == active {
			running[t.KindName()]++
		} else if ancestors[s.Task] <= mostAncestors {
			candidates[t.KindName()] = append(candidates[t.KindName()], s)
		}
	}
	bySize := func(a, b *Step) int { return cmp.Compare(inputBytes(work.Graph, a), inputBytes(work.Graph, b)) }
	for kind, steps := range candidates {
		if len(steps) <= samplesPerKind {
			continue
		}
		// The middle and the two ends of their sizes give a fitted line its best slope.
		slices.SortStableFunc(steps, bySize)
		best := []*Step{steps[len(steps)/2], steps[len(steps)-1], steps[0]}
		samples = append(samples, best[:max(0, samplesPerKind-running[kind])]...)
	}
	return samples
}

func inputBytes(g *workflow.Graph, s *Step) (bytes float64) {
	for _, input := range g.Inputs(s.Task) {
		bytes += g.Files[input].Size
	}
	return bytes
}
