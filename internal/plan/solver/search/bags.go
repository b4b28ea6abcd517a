package search

import (
	"context"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/bag"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
	"github.com/tierwise/tierwise/schedule"
)

// solveBag adds the fast path's plans to starts, and reports whether they leave nothing to search
// for. The fast path ignores limits, so its plans are enough only if they happen to keep to them.
func (s *searcher) solveBag(
	ctx context.Context, lanes *bag.Bag, starts *shortlist, budget *effort.Budget, seed uint64,
) (solved bool) {
	share := 0.1
	enough := lanes.Exact && s.Tasks() > smallBag
	if enough && s.Goal.Limits == (schedule.Limits{}) {
		share = 0.95
	} else if enough {
		share = 0.5
	}
	found := lanes.Solve(budget.Take(share), seed)
	if !lanes.Exact && s.Tasks() > largeBag && model.NewLanes(s.Problem) != nil {
		from := append(found, starts.best().Solution)
		found = append(found, s.refineBag(ctx, budget.Take(0.9), seed, from))
		enough = true
	}
	scored := s.scored(found)
	starts.add(s, scored...)
	return enough && slices.ContainsFunc(scored, func(c candidate) bool { return c.score.Feasible() })
}

// largeBag is the size from which placement matters so much more than order that the evaluator's
// fast path, which fixes the order, beats the general search.
const largeBag = 200

// refineBag allows for what the bag solver leaves out: transfers, rent and limits.
func (s *searcher) refineBag(
	ctx context.Context, budget effort.Budget, seed uint64, from []*model.Solution,
) *model.Solution {
	ctx, cancel := budget.Context(ctx)
	defer cancel()
	evaluations := int(budget.Work()/int64(s.Tasks())) + 1
	r := swarm.NewRun(ctx, s.Problem, swarm.Options{Seed: seed, Evaluations: evaluations}, from...)
	r.Evolve(&swarm.ACO{})
	return r.Solution(&r.Best)
}
