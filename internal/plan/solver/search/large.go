package search

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

const (
	// veryLarge is the number of tasks from which a prefix of the order is long enough to tune a heuristic on.
	veryLarge = 12_000
	// fewPasses is the number of passes over all tasks below which hill climbing needs that tuning first.
	fewPasses = 20
)

// passWork is about the work of following one heuristic, which tries every option and routes its files.
func (s *searcher) passWork() int64 { return s.evaluationWork() * int64(3+len(s.Options)/s.Tasks()) }

// attempt is a heuristic, the plan that it gave and the work that took.
type attempt struct {
	heuristic
	candidate
	work int64
}

// headStart holds the first two plans for a graph on which each pass takes seconds.
type headStart struct {
	heft  candidate
	tuned attempt
}

// wantsHeadStart is for graphs that get only a few passes. Under a time limit, an end before it would gain nothing.
func (s *searcher) wantsHeadStart(ctx context.Context, opts Options) bool {
	_, isTimed := ctx.Deadline()
	if isTimed || s.isPart || s.Tasks() < veryLarge || len(s.workers) == 1 || !s.hasEdges() {
		return false
	}
	work := s.work(opts, math.Inf(1))
	return work >= s.passWork() && shareForHeuristics(s.sweeps(work)) == 1
}

// takeHeadStart makes both plans even if ctx has ended, which only cuts the tuning short.
func (s *searcher) takeHeadStart(ctx context.Context, seed uint64) {
	s.headStart = &headStart{}
	jobs := []func(*model.Evaluator){
		func(e *model.Evaluator) {
			rng := rand.New(rand.NewPCG(seed, 1))
			first := frugal(0)
			first.rates = s.drawRates(rng)
			tuned := s.tuneOnPrefix(e, s.firstHeuristic(first), effort.Counted(ctx, 0), rng)
			s.headStart.tuned = attempt{tuned, s.build(e, &tuned, nil), e.Work}
		},
		func(e *model.Evaluator) { s.headStart.heft = candidate{list.HEFT(e), e.Score()} },
	}
	effort.Each(len(jobs), func(i int) { s.withEvaluator(jobs[i]) })
}

// climbTogether is one climb for all the cores, where there are too few passes to share among
// several. It tries the first criteria, and then changes to the best heuristic so far.
func (s *searcher) climbTogether(firsts []criteria, budget effort.Budget, seed uint64) []candidate {
	var found shortlist
	var best attempt
	var work int64
	if s.headStart != nil { // it has tried the frugal criteria
		best = s.headStart.tuned
		work = best.work
		firsts = slices.DeleteFunc(firsts, func(c criteria) bool { return c == frugal(c.target) })
	}
	batch := make([]attempt, budget.Width(2))
	for tried := 0; ; tried += len(batch) {
		effort.Each(len(batch), func(i int) {
			s.withEvaluator(func(e *model.Evaluator) {
				number := tried + i
				a := &batch[i]
				rng := rand.New(rand.NewPCG(seed, uint64(number)))
				if number < len(firsts) || tried == 0 {
					first := firsts[number%len(firsts)]
					first.rates = s.drawRates(rng)
					a.heuristic = s.firstHeuristic(first)
					if number > 0 { // one stays as it is, in case the prefix misleads
						a.heuristic = s.tuneOnPrefix(e, a.heuristic, budget, rng)
					}
				} else {
					a.heuristic = s.varyByKind(best.heuristic, best.score.Time, rng)
				}
				a.candidate = s.build(e, &a.heuristic, budget.Expired)
				a.work = e.Work
			})
		})
		before := work
		for _, a := range batch {
			work += a.work
			if a.Solution == nil {
				continue
			}
			found.add(s, a.candidate)
			if best.Solution == nil || value(a.score, heuristicPenalty) <= value(best.score, heuristicPenalty) {
				best = a
			}
		}
		spent := tried+len(batch) >= len(firsts) && budget.Used(work+(work-before)/2) >= 1
		if spent || budget.Expired() || s.proven(found.best().score) {
			return found.candidates
		}
	}
}

// varyByKind is vary with more of the changes that tuneOnPrefix cannot judge, since later kinds are
// not in the prefix: it opens a closed site to one kind alone, or bars a kind from an open one.
func (s *searcher) varyByKind(r heuristic, length float64, rng *rand.Rand) heuristic {
	if s.kinds.Len() == 1 || rng.IntN(2) == 0 {
		return s.vary(r, length, rng)
	}
	r.closed = slices.Clone(r.closed)
	r.barred = slices.Clone(r.barred)
	site := pick(rng, s.workers...)
	kind := int(s.kind[rng.IntN(s.Tasks())])
	for range 2 { // closed sites are few, and have the most to offer
		if !r.closed[site] {
			site = pick(rng, s.workers...)
		}
	}
	if r.closed[site] {
		r.closed[site] = false
		for other := range s.kinds.Len() {
			r.barred[other*len(s.Sites)+int(site)] = true
		}
	}
	i := kind*len(s.Sites) + int(site)
	r.barred[i] = !r.barred[i]
	return r
}

// tuneOnPrefix improves a heuristic on the first tasks of its order alone, for at most about the work of one pass.
// What suits the start of a very large graph mostly suits the rest.
func (s *searcher) tuneOnPrefix(e *model.Evaluator, r heuristic, budget effort.Budget, rng *rand.Rand) heuristic {
	const tries = 48
	const minTasks, maxTasks = 500, 5000 // the full pass waits for the tuning, so it must stay short
	order := r.order
	prefix := s.order(order)[:min(max(minTasks, s.Tasks()/tries/2), maxTasks)]
	// A target is a length for the whole plan, so it means nothing here.
	r.target = 0
	best := list.Score(e, s.rule(&r, prefix))
	for try := 0; try < tries && !budget.Expired(); try++ {
		next := s.vary(r, 0, rng)
		next.order = order
		next.barred = r.barred
		next.rates = r.rates
		score := list.Score(e, s.rule(&next, prefix))
		if score.Better(best) {
			r, best = next, score
		}
	}
	return r
}
