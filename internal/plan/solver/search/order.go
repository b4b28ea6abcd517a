package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// ordering says in which order tasks are taken.
type ordering struct {
	// links scales the time of transfers in the ranks.
	links float64
	// noise is how far runtimes are perturbed in the ranks, by random numbers from seed.
	noise float64
	seed  uint64
	// depth is how much tasks that feed one another are kept together: at 0 they go by rank alone,
	// and near 1 each part of the graph is finished before the next is begun.
	depth float64
	// urgency, unless 0, has the order allow for the queues for named resources, and scales those.
	urgency float64
}

// sortWork is the work, for each task, of ranking and sorting them.
const sortWork = 15

func (s *searcher) order(o ordering) []int32 {
	lengths := slices.Clone(s.mean)
	rng := rand.New(rand.NewPCG(o.seed, 0))
	for task := range lengths {
		lengths[task] *= math.Exp(o.noise * rng.NormFloat64())
	}
	ranks := list.Ranks(s.Problem, lengths, o.links*s.latency, o.links*s.perByte)
	order := list.ByRank(s.Problem, ranks)
	if o.depth > 0 {
		order = s.deepen(order, o.depth, ranks)
	}
	if o.urgency > 0 {
		order = s.queues.reorder(s.Problem, order, lengths, o.urgency)
	}
	return order
}

// deepen blends an order with its depth-first form. It overwrites ranks.
func (s *searcher) deepen(order []int32, depth float64, ranks []float64) []int32 {
	// Both positions put parents first, so any blend of them does.
	for i, task := range order {
		ranks[task] = -(1 - depth) * float64(i)
	}
	for i, task := range s.depthFirst(order) {
		ranks[task] -= depth * float64(i)
	}
	return list.ByRank(s.Problem, ranks)
}

// depthFirst reorders tasks so that each is followed by the children that it makes ready, and
// tasks with no parents by the others that share their largest input or a child.
func (s *searcher) depthFirst(order []int32) []int32 {
	g := s.Graph
	position := make([]int32, len(order))
	waiting := make([]int32, len(order))
	for i, task := range order {
		position[task] = int32(i)
		waiting[task] = int32(len(g.Parents(task)))
	}
	const taken = -1
	out := make([]int32, 0, len(order))
	var stack []int32
	push := func(task int32) {
		if waiting[task] == 0 {
			waiting[task] = taken
			stack = append(stack, task)
		}
	}
	for _, root := range order {
		group := []int32{root}
		if bundle := s.largestInput(root); waiting[root] == 0 && bundle != model.None {
			group = s.Readers.At(bundle)
		}
		for _, task := range group {
			push(task)
		}
		for sorted := 0; len(stack) > 0; {
			slices.SortFunc(stack[sorted:], func(a, b int32) int { return int(position[b] - position[a]) })
			task := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			out = append(out, task)
			sorted = len(stack)
			for _, child := range g.Children(task) {
				waiting[child]--
				push(child)
			}
		}
	}
	return out
}

func (s *searcher) largestInput(task int32) int32 {
	largest := model.None
	for _, bundle := range s.Reads.At(task) {
		if largest == model.None || s.Bundles[bundle].Bytes > s.Bundles[largest].Bytes {
			largest = bundle
		}
	}
	return largest
}
