package search

import (
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
)

const (
	// veryLarge is the number of tasks from which a graph's opening is long enough to rehearse on.
	veryLarge = 12_000
	// fewPasses is the number of passes over all tasks below which a climb gets nowhere unaided.
	fewPasses = 20
)

// passWork is about the work of following one recipe, which tries every option and routes its files.
func (s *shape) passWork() int64 { return 3 * s.evaluationWork() * int64(len(s.Options)/s.Tasks()) }

// attempt is a recipe, the plan that it gave and the work that took.
type attempt struct {
	recipe
	candidate
	work int64
}

// climbTogether is one climb for all the cores, where there are too few passes to share among
// several. It tries the first tastes, and then changes to the best recipe so far.
func (s *shape) climbTogether(firsts []taste, budget effort.Budget, seed uint64) []candidate {
	var found shortlist
	var best attempt
	var work int64
	batch := make([]attempt, budget.Width(2))
	for tried := 0; ; tried += len(batch) {
		effort.Each(len(batch), func(i int) {
			s.borrow(func(e *model.Evaluator) {
				number, a := tried+i, &batch[i]
				dice := rand.New(rand.NewPCG(seed, uint64(number)))
				if number < len(firsts) || tried == 0 {
					first := firsts[number%len(firsts)]
					first.rates = s.steer(dice)
					a.recipe = s.firstRecipe(first)
					if number > 0 { // one stays as it is, in case the opening misleads
						a.recipe = s.rehearse(e, a.recipe, budget, dice)
					}
				} else {
					a.recipe = s.varyByKind(best.recipe, best.score.Time, dice)
				}
				a.candidate = s.cook(e, &a.recipe, budget.Expired)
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
			if best.Solution == nil || value(a.score, recipeFine) <= value(best.score, recipeFine) {
				best = a
			}
		}
		spent := tried+len(batch) >= len(firsts) && budget.Used(work+(work-before)/2) >= 1
		if spent || budget.Expired() || s.proven(found.candidates[0].score) {
			return found.candidates
		}
	}
}

// varyByKind is vary with more of the changes that a rehearsal cannot judge, since later kinds are
// not in the opening: it opens a closed site to one kind alone, or bars a kind from an open one.
func (s *shape) varyByKind(r recipe, length float64, dice *rand.Rand) recipe {
	if s.kinds.Len() == 1 || dice.IntN(2) == 0 {
		return s.vary(r, length, dice)
	}
	r.closed, r.barred = slices.Clone(r.closed), slices.Clone(r.barred)
	site := pick(dice, s.workers...)
	kind := int(s.kind[dice.IntN(s.Tasks())])
	for range 2 { // closed sites are few, and have the most to offer
		if !r.closed[site] {
			site = pick(dice, s.workers...)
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

// rehearse improves a recipe on the first tasks of its order alone, for about the work of one pass.
// What suits the start of a very large graph mostly suits the rest.
func (s *shape) rehearse(e *model.Evaluator, r recipe, budget effort.Budget, dice *rand.Rand) recipe {
	const tries, least = 48, 500
	order := r.order
	opening := s.order(order)[:max(least, s.Tasks()/tries/2)]
	// A target is a length for the whole plan, so it means nothing here.
	r.target = 0
	best := s.cookPart(e, &r, opening, nil).score
	for try := 0; try < tries && !budget.Expired(); try++ {
		next := s.vary(r, 0, dice)
		next.order = order
		next.barred = r.barred
		next.rates = r.rates
		if score := s.cookPart(e, &next, opening, nil).score; score.Better(best) {
			r, best = next, score
		}
	}
	return r
}
