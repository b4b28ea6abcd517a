package search

import (
	"math"
	"runtime"

	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// maxKinds bounds the kinds that are told apart; further ones share their numbers.
const maxKinds = 64

// searcher holds what the search works out once about a problem. Its goroutines share it.
type searcher struct {
	*model.Problem
	// workers are the sites that some task can run on.
	workers []int32
	kind    []int32
	kinds   ragged.Lists
	// tail is the least time from each task's end to the plan's.
	tail []float64
	// mean is each task's mean time; latency and perByte are those of the mean hop.
	mean             []float64
	latency, perByte float64
	totalWeight      float64
	// mainParent is the producer of each task's largest made input, or None.
	mainParent []int32
	// queues is nil unless a named resource could run out.
	queues *queues
	// isPart means that the problem has only some of the machines on offer, so its limits need not be within reach.
	isPart bool
	// solvesPoolsAlone means that a plan with only one pool will be searched from when that pool has its turn.
	solvesPoolsAlone bool
	// headStart is nil except on the largest graphs.
	headStart *headStart
	// floor is an objective that no plan can beat.
	floor float64
	// spare holds the evaluators that are not in use. A sync.Pool would drop them at each collection.
	spare chan *model.Evaluator
}

func newSearcher(p *model.Problem) *searcher {
	n := p.Tasks()
	s := &searcher{Problem: p, kind: make([]int32, n), mainParent: make([]int32, n), mean: make([]float64, n)}
	s.latency, s.perByte = list.MeanHop(p)
	s.spare = make(chan *model.Evaluator, runtime.GOMAXPROCS(0))
	used := make([]bool, len(p.Sites))
	shortest := make([]float64, n)
	kindIndex := map[string]int32{}
	membership := ragged.WithRoom(n, n)
	for task := range int32(n) {
		shortest[task] = math.Inf(1)
		for _, o := range p.OptionsOf(task) {
			used[o.Site] = true
			shortest[task] = min(shortest[task], o.Seconds)
			s.mean[task] += o.Seconds / float64(len(p.OptionsOf(task)))
		}
		s.totalWeight += s.mean[task]
		mainParent, most := model.None, -1.0
		for _, bundle := range p.Reads.At(task) {
			if b := &p.Bundles[bundle]; b.Producer != model.None && b.Bytes > most {
				mainParent, most = b.Producer, b.Bytes
			}
		}
		s.mainParent[task] = mainParent
		name := p.Task(task).KindName()
		kind, seen := kindIndex[name]
		if !seen {
			kind = task % maxKinds
			if len(kindIndex) < maxKinds {
				kind = int32(len(kindIndex))
				kindIndex[name] = kind
			}
		}
		s.kind[task] = kind
		membership.Add(kind)
		membership.End()
	}
	s.kinds = membership.Invert(len(kindIndex))
	for site, ok := range used {
		if ok {
			s.workers = append(s.workers, int32(site))
		}
	}
	s.queues = newQueues(p)
	s.tail = list.Tails(p, shortest)
	return s
}

// withEvaluator calls use with an evaluator whose count of work is 0.
func (s *searcher) withEvaluator(use func(e *model.Evaluator)) {
	var e *model.Evaluator
	select {
	case e = <-s.spare:
	default:
		e = model.NewEvaluator(s.Problem)
	}
	e.Work = 0
	use(e)
	select {
	case s.spare <- e:
	default:
	}
}

// candidate is a solution with its score.
type candidate struct {
	*model.Solution
	score model.Score
}

func compareCandidates(a, b candidate) int {
	switch {
	case a.score.Better(b.score):
		return -1
	case b.score.Better(a.score):
		return 1
	}
	return 0
}

// proven reports whether a score is as good as any can be.
func (s *searcher) proven(score model.Score) bool {
	return score.Feasible() && score.Objective <= s.floor*(1+schedule.OptimalWithin)
}

// value is a score as one number, with a penalty for passing the limits.
func value(score model.Score, penalty float64) float64 {
	return score.Objective + penalty*score.Excess + float64(score.Stranded)*(1+score.Objective)
}
