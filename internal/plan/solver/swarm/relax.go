package swarm

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/schedule"
)

// relaxRate is the share of moves that relax a plan, in a bag whose length can be traded.
const relaxRate = 0.1

// spendingRates are the goal's rates for energy and money. A figure that is only limited counts as a
// share of its limit.
func spendingRates(p *model.Problem) schedule.Figures {
	rate := func(weighed, limit float64) float64 {
		if weighed > 0 {
			return weighed
		}
		return 1 / (limit + 1e-9)
	}
	return schedule.Figures{Energy: rate(p.Rates.Energy, p.Caps.Energy), Cost: rate(p.Rates.Cost, p.Caps.Cost)}
}

// trades reports whether a longer plan may be better for spending less.
func (s *Space) trades() bool { return s.spendingRates != schedule.Figures{} }

func (s *Space) relaxing(rng *rand.Rand) bool {
	return s.lanes != nil && s.trades() && rng.Float64() < relaxRate
}

// relax lets a bag's plan grow by about a task, and moves one site's tasks into the room that this
// makes on cheaper sites. Every method needs it: once sites are balanced, no single task saves enough
// to pay for a longer plan, so a plan that has become too short would stay so.
func (s *Space) relax(x *Individual, rng *rand.Rand) {
	picked := rng.Int32N(int32(len(x.Genes)))
	limit := x.makespan() + 2*rng.Float64()*s.work[x.Genes[picked]]
	var room [sampleSize]int32
	for _, task := range s.sample(x, s.siteOf(x, picked), room[:], rng) {
		best := x.Genes[task]
		for option, end := s.OptionRange(task); option < end; option++ {
			fits := x.ends[s.site[option]]+s.work[option] <= limit
			if fits && s.spending(option) < s.spending(best) {
				best = option
			}
		}
		s.assign(x, task, best)
	}
}

func (s *Space) spending(option int32) float64 {
	o := &s.Options[option]
	rent := s.Sites[o.Site].Rent * s.work[option]
	return s.spendingRates.Energy*o.Energy + s.spendingRates.Cost*(o.Cost+rent)
}
