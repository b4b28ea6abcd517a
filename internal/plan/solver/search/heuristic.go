package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// criteria say how a list scheduler chooses among a task's options.
type criteria struct {
	// rates are the objective's, raised on the figures that have limits.
	rates schedule.Figures
	// finishWeight is what a second of the task's own finish is worth, as a share of a second of the run.
	finishWeight float64
	// target is a length for the plan. Each second by which a task would push the plan past it
	// counts in full. 0 sets none.
	target float64
	// rent is the share of a VM's rent that a task is charged for the cores that it holds.
	rent float64
	// transferWeight is what a second of waiting for files counts, over and above the delay.
	transferWeight float64
}

// price is what a trial of an option seems to cost.
func (s *searcher) price(t *criteria, task int32, o *model.Option, trial model.Trial) float64 {
	site := &s.Sites[o.Site]
	seconds := t.finishWeight*trial.Done + t.transferWeight*trial.Sending
	if late := max(trial.Done, trial.Finish+s.tail[task]) - t.target; t.target > 0 && late > 0 {
		seconds += late
	}
	cost := trial.Added.Cost - trial.Rent + t.rent*site.Rent*o.Share/site.Cores*o.Seconds
	return t.rates.Dot(schedule.Figures{Time: seconds, Energy: trial.Added.Energy + s.IdleWatts*seconds, Cost: cost})
}

// drawRates draws the rates of some criteria. A limit acts as an extra weight whose size is not known beforehand.
func (s *searcher) drawRates(rng *rand.Rand) schedule.Figures {
	raise := func(rate, limit, reference float64) float64 {
		if math.IsInf(limit, 1) || reference == 0 {
			return rate
		}
		return rate + logUniform(rng, 0.01, 100)/reference
	}
	return schedule.Figures{
		Time:   raise(s.Rates.Time, s.Caps.Time, s.Reference.Time),
		Energy: raise(s.Rates.Energy, s.Caps.Energy, s.Reference.Energy),
		Cost:   raise(s.Rates.Cost, s.Caps.Cost, s.Reference.Cost),
	}
}

// heuristic is a whole list scheduler. One change to it moves many tasks together, which lets the
// search open or close a site, or move a kind, and still get a sensible plan.
type heuristic struct {
	criteria
	// closed marks sites that are not used; barred, for each kind and site, those closed to that kind.
	closed, barred []bool
	order          ordering
}

func (s *searcher) firstHeuristic(t criteria) heuristic {
	order := ordering{links: 1}
	if s.queues != nil {
		order.urgency = usualUrgency
	}
	return heuristic{
		criteria: t,
		order:    order,
		closed:   make([]bool, len(s.Sites)),
		barred:   make([]bool, s.kinds.Len()*len(s.Sites)),
	}
}

// build follows a heuristic. The candidate has no solution if abandon stopped it.
func (s *searcher) build(e *model.Evaluator, r *heuristic, abandon func() bool) candidate {
	e.Work += sortWork * int64(s.Tasks())
	rule := s.rule(r, s.order(r.order))
	rule.Abandon = abandon
	solution := list.Build(e, rule)
	return candidate{solution, e.Score()}
}

// rule is a heuristic for the given tasks, which must include their own parents.
func (s *searcher) rule(r *heuristic, tasks []int32) list.Rule {
	return list.Rule{
		Order: tasks,
		Allow: func(task, option int32) bool {
			site := int(s.Options[option].Site)
			return !r.closed[site] && !r.barred[int(s.kind[task])*len(s.Sites)+site]
		},
		Rank: func(task int32, o *model.Option, trial model.Trial) list.Key {
			return list.Key{s.price(&r.criteria, task, o, trial), trial.Done}
		},
	}
}

func logUniform(rng *rand.Rand, least, most float64) float64 {
	return least * math.Pow(most/least, rng.Float64())
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// vary returns a heuristic that differs a little from one whose plan has the given length.
func (s *searcher) vary(r heuristic, length float64, rng *rand.Rand) heuristic {
	r.closed = slices.Clone(r.closed)
	r.barred = slices.Clone(r.barred)
	if rng.IntN(4) == 0 {
		r.rates = s.drawRates(rng)
	}
	if s.queues != nil && rng.IntN(3) == 0 {
		r.order.urgency = pick(rng, 0, usualUrgency, logUniform(rng, 0.7, 10))
	}
	for changes := 1 + rng.IntN(2); changes > 0; changes-- {
		site := pick(rng, s.workers...)
		switch rng.IntN(12) {
		case 0, 1, 2, 3:
			r.closed[site] = !r.closed[site]
		case 4, 5:
			i := int(s.kind[rng.IntN(s.Tasks())])*len(s.Sites) + int(site)
			if rng.IntN(2) == 0 {
				i = rng.IntN(s.kinds.Len())*len(s.Sites) + int(site)
			}
			r.barred[i] = !r.barred[i]
		case 6:
			r.finishWeight = logUniform(rng, 0.1/float64(s.Tasks()), 3)
		case 7:
			r.target = pick(rng, 0.0, 1, 1, 1) * min(s.Caps.Time, length*(0.7+0.35*rng.Float64()))
		case 8:
			r.rent = pick(rng, 0, 1, rng.Float64())
		case 9:
			r.transferWeight = pick(rng, 0, logUniform(rng, 0.01, 3))
		case 10:
			r.order.depth = pick(rng, 0, 0, 0.999, rng.Float64())
		case 11:
			r.order.links = pick(rng, 0, 1, 1, 3*rng.Float64())
			r.order.noise = pick(rng, 0, logUniform(rng, 0.01, 0.5))
			r.order.seed = rng.Uint64()
		}
	}
	return r
}
