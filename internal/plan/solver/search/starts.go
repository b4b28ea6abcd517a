package search

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// baselines runs the named list solvers, so that the search never ends worse than they do; large
// problems skip the weaker and the slower ones. The first two run even if ctx has ended.
func (s *searcher) baselines(ctx context.Context, withPolicy bool) []candidate {
	type builder func(*model.Evaluator) *model.Solution
	greedy := func(weights schedule.Figures) builder {
		return func(e *model.Evaluator) *model.Solution { return list.Greedy(e, weights) }
	}
	local := func(e *model.Evaluator) *model.Solution {
		solution, err := list.Local(e)
		if err != nil {
			return s.onOneSite(e)
		}
		return solution
	}
	builders := []builder{greedy(s.Goal.Weights), list.HEFT, local}
	if s.headStart != nil { // it has HEFT's plan
		builders = []builder{greedy(s.Goal.Weights), local}
	}
	if s.Tasks() <= 20_000 && len(s.workers) > 1 {
		builders = append(builders, list.FIFO)
		for _, weights := range []schedule.Figures{{Time: 1}, {Energy: 1}, {Cost: 1}} {
			builders = append(builders, greedy(weights))
		}
	}
	if s.queues != nil {
		builders = append(builders, s.byQueues(0), s.byQueues(0.999))
	}
	if withPolicy && s.suitsPolicy() {
		builders = append(builders, s.learned)
	}
	if s.Tasks()*len(s.Options) <= 500_000 && len(s.workers) > 1 {
		builders = append(builders,
			func(e *model.Evaluator) *model.Solution { return list.MinMin(ctx, e) },
			func(e *model.Evaluator) *model.Solution { return list.MaxMin(ctx, e) })
	}
	found := make([]candidate, len(builders))
	effort.Each(len(builders), func(i int) {
		if i < 2 || ctx.Err() == nil {
			s.withEvaluator(func(e *model.Evaluator) { found[i] = candidate{builders[i](e), e.Score()} })
		}
	})
	return slices.DeleteFunc(found, func(c candidate) bool { return c.Solution == nil })
}

// byQueues gives a list scheduler that keeps named resources busy, with the given depth in its order.
func (s *searcher) byQueues(depth float64) func(*model.Evaluator) *model.Solution {
	return func(e *model.Evaluator) *model.Solution {
		r := s.firstHeuristic(criteria{rates: s.Rates, finishWeight: 1})
		r.order.depth = depth
		return s.build(e, &r, nil).Solution
	}
}

// suitsPolicy leaves out small problems and bags, where the search needs no help, and those on which
// the policy would take more than a few tenths of a second.
func (s *searcher) suitsPolicy() bool {
	suitableSize := s.Tasks() >= 200 && len(s.Options) <= 150_000
	return suitableSize && len(s.workers) > 1 && s.hasEdges()
}

func (s *searcher) hasEdges() bool {
	return slices.ContainsFunc(s.Graph.Order, func(task int32) bool { return len(s.Graph.Parents(task)) > 0 })
}

// learned is the shipped policy's plan. A test holds that the model loads; if not, there is no plan.
func (s *searcher) learned(e *model.Evaluator) *model.Solution {
	m, err := gnn.Default()
	if err != nil {
		return nil
	}
	solution, err := gnn.Solve(context.Background(), s.Problem, m, 1, 0)
	if err == nil {
		e.Evaluate(solution)
	}
	return solution
}

// onOneSite keeps all that it can on the fastest site. Where files are slow to move that beats
// any spread, and closing sites one at a time would not get there from among hundreds.
func (s *searcher) onOneSite(e *model.Evaluator) *model.Solution {
	throughput := func(site int32) float64 { return s.Sites[site].Speed * s.Sites[site].Cores }
	fastest := slices.MaxFunc(s.workers, func(a, b int32) int { return cmp.Compare(throughput(a), throughput(b)) })
	r := s.firstHeuristic(criteria{rates: s.Rates, finishWeight: 1})
	for site := range r.closed {
		r.closed[site] = int32(site) != fastest
	}
	return s.build(e, &r, nil).Solution
}

// frugal criteria mostly weigh what a task spends, as long as the plan stays within a target.
func frugal(target float64) criteria { return criteria{finishWeight: 0.02, rent: 1, target: target} }

// tuneHeuristics climbs from several first heuristics and returns the best plan found for each set of
// sites in use.
func (s *searcher) tuneHeuristics(budget effort.Budget, length float64, seed uint64) []candidate {
	firsts := []criteria{
		{finishWeight: 1}, frugal(min(length*0.9, s.Caps.Time)),
		{finishWeight: 0.2, rent: 1, transferWeight: 0.2}, {finishWeight: 1, transferWeight: 1},
	}
	if s.Tasks() >= veryLarge && budget.Work() < fewPasses*int64(len(firsts))*s.passWork() {
		return s.climbTogether(firsts, budget, seed)
	}
	climbers := budget.Width(len(firsts))
	found := make([]shortlist, climbers)
	budget.Share(climbers, func(i int, part effort.Budget) {
		s.withEvaluator(func(e *model.Evaluator) {
			if part.Used(0) >= 1 {
				return
			}
			rng := rand.New(rand.NewPCG(seed, uint64(i)))
			first := firsts[i%len(firsts)]
			first.rates = s.drawRates(rng)
			found[i] = s.climb(e, s.firstHeuristic(first), part, rng)
		})
	})
	var all []candidate
	for _, f := range found {
		all = append(all, f.candidates...)
	}
	return all
}

// heuristicPenalty is the penalty on passing the limits when heuristics are compared.
const heuristicPenalty = 10

// climb varies a heuristic for as long as the budget lasts, keeping the changes that help.
func (s *searcher) climb(e *model.Evaluator, r heuristic, budget effort.Budget, rng *rand.Rand) (found shortlist) {
	var at model.Score
	next := r
	for first := true; ; first = false {
		before := e.Work
		tried := s.build(e, &next, budget.Expired)
		if tried.Solution == nil {
			return found
		}
		found.add(s, tried)
		// Stopping when half of another would not fit keeps large problems near their budget.
		left := 1 - budget.Used(e.Work+(e.Work-before)/2)
		if left <= 0 || s.proven(tried.score) {
			return found
		}
		// Early on, a slightly worse heuristic is taken too.
		keep := first
		if !first {
			tolerance := 1 + 0.02*left*rng.ExpFloat64()
			keep = value(tried.score, heuristicPenalty) <= value(at, heuristicPenalty)*tolerance
		}
		if keep {
			r = next
			at = tried.score
		}
		next = s.vary(r, at.Time, rng)
	}
}
