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

// classics runs the named list solvers, so that the search never ends worse than they do; large
// problems skip the weaker and the slower ones. The first two run even if ctx has ended.
func (s *shape) classics(ctx context.Context, withPolicy bool) []candidate {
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
	if s.Tasks() <= 20_000 && len(s.workers) > 1 {
		builders = append(builders, list.FIFO, greedy(schedule.Figures{Time: 1}), greedy(schedule.Figures{Energy: 1}), greedy(schedule.Figures{Cost: 1}))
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
			s.borrow(func(e *model.Evaluator) { found[i] = candidate{builders[i](e), e.Score()} })
		}
	})
	return slices.DeleteFunc(found, func(c candidate) bool { return c.Solution == nil })
}

// suitsPolicy leaves out small problems and bags, where the search needs no help, and those on which
// the policy would take more than a few tenths of a second.
func (s *shape) suitsPolicy() bool {
	hasParents := func(task int32) bool { return len(s.Graph.Parents(task)) > 0 }
	return s.Tasks() >= 200 && len(s.Options) <= 150_000 && len(s.workers) > 1 && slices.ContainsFunc(s.Graph.Order, hasParents)
}

// learned is the shipped policy's plan. A test holds that the model loads; if not, there is no plan.
func (s *shape) learned(e *model.Evaluator) *model.Solution {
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

// onOneSite keeps all that it can on the strongest site. Where files are slow to move that beats
// any spread, and closing sites one at a time would not get there from among hundreds.
func (s *shape) onOneSite(e *model.Evaluator) *model.Solution {
	strength := func(site int32) float64 { return s.Sites[site].Speed * s.Sites[site].Cores }
	strongest := slices.MaxFunc(s.workers, func(a, b int32) int { return cmp.Compare(strength(a), strength(b)) })
	r := s.firstRecipe(taste{rates: s.Rates, haste: 1})
	for site := range r.closed {
		r.closed[site] = int32(site) != strongest
	}
	return s.cook(e, &r, nil).Solution
}

// tuneRecipes climbs from several first recipes and returns the best plan found for each set of
// sites in use.
func (s *shape) tuneRecipes(budget effort.Budget, length float64, seed uint64) []candidate {
	firsts := []taste{
		{haste: 1}, {haste: 0.02, rent: 1, target: min(length*0.9, s.Caps.Time)},
		{haste: 0.2, rent: 1, traffic: 0.2}, {haste: 1, traffic: 1},
	}
	if s.Tasks() >= veryLarge && budget.Work() < fewPasses*int64(len(firsts))*s.passWork() {
		return s.climbTogether(firsts, budget, seed)
	}
	climbers := budget.Width(len(firsts))
	found := make([]shortlist, climbers)
	budget.Share(climbers, func(i int, part effort.Budget) {
		s.borrow(func(e *model.Evaluator) {
			if part.Used(0) >= 1 {
				return
			}
			dice := rand.New(rand.NewPCG(seed, uint64(i)))
			first := firsts[i%len(firsts)]
			first.rates = s.steer(dice)
			found[i] = s.climb(e, s.firstRecipe(first), part, dice)
		})
	})
	var all []candidate
	for _, f := range found {
		all = append(all, f.candidates...)
	}
	return all
}

// recipeFine is the penalty on passing the limits when recipes are compared.
const recipeFine = 10

// climb varies a recipe for as long as the budget lasts, keeping the changes that help.
func (s *shape) climb(e *model.Evaluator, r recipe, budget effort.Budget, dice *rand.Rand) (found shortlist) {
	var at model.Score
	for next, first := r, true; ; next, first = s.vary(r, at.Time, dice), false {
		before := e.Work
		tried := s.cook(e, &next, budget.Expired)
		if tried.Solution == nil {
			return found
		}
		found.add(s, tried)
		// Stopping when half of another would not fit keeps large problems near their budget.
		left := 1 - budget.Used(e.Work+(e.Work-before)/2)
		if left <= 0 || s.proven(tried.score) {
			return found
		}
		// Early on, a slightly worse recipe is taken too.
		if first || value(tried.score, recipeFine) <= value(at, recipeFine)*(1+0.02*left*dice.ExpFloat64()) {
			r, at = next, tried.score
		}
	}
}

// shortlist keeps the best few candidates, in order, no two of which use the same set of sites.
type shortlist struct {
	candidates []candidate
	sites      []uint64
}

const shortlistSize = 8

func (l *shortlist) add(s *shape, candidates ...candidate) {
	for _, c := range candidates {
		l.insert(s, c)
	}
}

func (l *shortlist) insert(s *shape, c candidate) {
	var sites uint64
	for _, option := range c.Choice {
		sites |= 1 << (s.Options[option].Site % 64)
	}
	if i := slices.Index(l.sites, sites); i >= 0 {
		if !c.score.Better(l.candidates[i].score) {
			return
		}
		l.candidates, l.sites = slices.Delete(l.candidates, i, i+1), slices.Delete(l.sites, i, i+1)
	}
	at := len(l.candidates)
	for at > 0 && c.score.Better(l.candidates[at-1].score) {
		at--
	}
	l.candidates, l.sites = slices.Insert(l.candidates, at, c), slices.Insert(l.sites, at, sites)
	if len(l.sites) > shortlistSize {
		l.candidates = l.candidates[:shortlistSize]
		l.sites = l.sites[:shortlistSize]
	}
}
