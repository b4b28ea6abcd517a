// Package search is the default solver. Solve takes these steps, and stops once a plan meets the lower bound:
//
//  1. It runs the named list solvers, as baselines (starts.go).
//  2. It gives a bag of independent tasks to the fast path for bags (bags.go).
//  3. It tunes list heuristics by hill climbing, to get several different starting plans (heuristic.go).
//  4. It anneals those side by side, and drops the worse half after each round (chain.go, moves.go).
//  5. It starts each VM as late as pays (late.go).
//
// On the largest graphs, one tuned heuristic comes before all these, since it often meets the bound (large.go).
//
// Where there are pools, it first chooses how many machines of each to use (sizing.go), and takes these steps on a
// platform with little more than those (pools.go). Under a budget it also tries a few deadlines (spending.go).
package search

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/bag"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
)

// Options steer the search.
type Options struct {
	Seed uint64
	// Effort scales the default effort; 0 means 1.
	Effort float64
	// Evaluations, unless 0, sets the effort to the work of so many whole evaluations.
	Evaluations int
	// Floor, unless nil, gives an objective that no plan can beat; the search stops when it gets
	// there. It may block, and is called only once the first plans are made.
	Floor func() float64
	// NoPolicy leaves out the learned starting plan, so that its worth can be measured.
	NoPolicy bool
}

func (o Options) floor() float64 {
	if o.Floor == nil {
		return 0
	}
	return o.Floor()
}

// scaled returns the options with a share of their effort.
func (o Options) scaled(share float64) Options {
	o.Effort = cmp.Or(o.Effort, 1) * share
	o.Evaluations = int(math.Ceil(float64(o.Evaluations) * share))
	return o
}

// work is the effort for a problem whose plan lasts about the given seconds.
func (s *searcher) work(opts Options, length float64) int64 {
	if opts.Evaluations <= 0 {
		return int64(cmp.Or(opts.Effort, 1) * float64(effort.Default(s.Problem, length)))
	}
	each := s.evaluationWork()
	if model.NewLanes(s.Problem) != nil {
		each = int64(s.Tasks())
	}
	return int64(min(float64(opts.Evaluations)*float64(each), 1e18))
}

// Solve returns the best solution that it finds by ctx's deadline or, with none, for an effort that
// fits the problem.
func Solve(ctx context.Context, p *model.Problem, opts Options) *model.Solution {
	s := newSearcher(p)
	if s.hasPools() {
		return s.solveWithPools(ctx, opts, s.withOnePool())
	}
	return s.startLate(ctx, s.solve(ctx, opts))
}

// solve searches on all of the problem's sites. It ends no worse than the given solutions.
func (s *searcher) solve(ctx context.Context, opts Options, given ...*model.Solution) *model.Solution {
	p := s.Problem
	var starts shortlist
	if s.wantsHeadStart(ctx, opts) {
		s.takeHeadStart(ctx, opts.Seed)
		starts.add(s, s.headStart.heft, s.headStart.tuned.candidate)
		s.floor = opts.floor() * (1 + closeEnough)
		if s.proven(starts.best().score) || ctx.Err() != nil {
			return starts.best().Solution
		}
	}
	starts.add(s, s.baselines(ctx, !opts.NoPolicy)...)
	starts.add(s, s.scored(given)...)
	length := starts.best().score.Time
	budget := effort.New(ctx, s.work(opts, length))
	if budget.Work() < s.evaluationWork() {
		return starts.best().Solution
	}

	// The sizing of pools has done what the fast path could, unless that is exact.
	if lanes := bag.New(p); lanes != nil && (lanes.Exact || !s.isPart) {
		if !budget.Timed() { // waiting for the proof would idle the cores on the user's time
			s.floor = opts.floor()
		}
		if s.proven(starts.best().score) {
			return starts.best().Solution
		}
		solved := s.solveBag(ctx, lanes, &starts, &budget, opts.Seed)
		if solved {
			return starts.best().Solution
		}
	}

	sweeps := s.sweeps(budget.Work())
	heuristicShare := shareForHeuristics(sweeps)
	if heuristicShare == 1 {
		s.floor = opts.floor()
		if !budget.Timed() {
			s.floor *= 1 + closeEnough
		}
	}
	if !s.proven(starts.best().score) {
		starts.add(s, s.tuneHeuristics(budget.Take(heuristicShare), length, opts.Seed)...)
	}
	if !s.isPart {
		s.reachLimits(ctx, &starts, opts)
	}
	if heuristicShare == 1 {
		return starts.best().Solution
	}
	s.floor = opts.floor()
	if len(p.Sites) == 1 && !budget.Timed() {
		// Only the order is left to choose, and the search would delay the very tasks that it orders.
		s.floor *= 1 + closeEnough
	}
	return s.race(starts.candidates, budget, sweeps, opts.Seed).Solution
}

const (
	// smallBag is the size up to which the general search does as well on a bag as the fast path.
	smallBag = 40
	// closeEnough is the gap at which a very large graph is not worth the seconds of another pass.
	closeEnough = 0.003
)

// sweeps is how many evaluations for each task some work allows.
func (s *searcher) sweeps(work int64) float64 {
	return float64(work) / float64(s.evaluationWork()) / float64(s.Tasks())
}

// shareForHeuristics rises as the sweeps fall, since annealing needs many.
func shareForHeuristics(sweeps float64) float64 {
	return min(1, max(0.15, 0.25/math.Pow(sweeps, 0.25)))
}

// evaluationWork is about the work of evaluating one solution.
func (s *searcher) evaluationWork() int64 { return effort.Evaluation(s.Problem) }

func (s *searcher) scored(solutions []*model.Solution) (candidates []candidate) {
	s.withEvaluator(func(e *model.Evaluator) {
		for _, solution := range solutions {
			candidates = append(candidates, candidate{solution, e.Evaluate(solution)})
		}
	})
	return candidates
}

// round is one stage of the race. It takes a share of the effort that is left, and its temperatures
// are shares of the objective for each task.
type round struct {
	chains           int
	share, hot, cold float64
}

// race anneals the candidates, which are sorted best first. A short budget goes to fewer chains.
func (s *searcher) race(candidates []candidate, budget effort.Budget, sweeps float64, seed uint64) candidate {
	rounds := []round{
		{chains: 8, share: 0.25, hot: 0.3, cold: 0.02},
		{chains: 4, share: 0.4, hot: 0.3, cold: 0.01},
		{chains: 2, share: 1, hot: 0.1, cold: 0.002},
	}
	switch {
	case sweeps < 30:
		rounds = rounds[2:]
	case sweeps < 300:
		rounds = rounds[1:]
	}
	tasks := float64(s.Tasks())
	for number, r := range rounds {
		part := budget.Take(r.share)
		if s.proven(candidates[0].score) || part.Expired() {
			break
		}
		next := make([]candidate, part.Width(r.chains))
		part.Share(len(next), func(i int, part effort.Budget) {
			s.withEvaluator(func(e *model.Evaluator) {
				rng := rand.New(rand.NewPCG(seed, uint64(number+1)<<32+uint64(i)))
				from := candidates[i%min(len(candidates), r.chains)]
				next[i] = s.newChain(e, from, rng).anneal(part, r.hot/tasks, r.cold/tasks)
			})
		})
		slices.SortStableFunc(next, compareCandidates)
		candidates = next
	}
	return candidates[0]
}
