package swarm

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// mergeRate is the share of blind mutations that begin with a whole site.
const mergeRate = 0.15

// Mutate is the GA's mutation: it moves a task or swaps two, and now and then more.
func (s *Space) Mutate(x *Individual, rng *rand.Rand) {
	if s.relaxing(rng) {
		s.relax(x, rng)
		return
	}
	guided := s.guided(rng)
	if !guided && rng.Float64() < mergeRate {
		s.mergeSites(x, rng)
	}
	for more := true; more; more = rng.IntN(4) == 0 {
		task := s.pick(x, rng)
		option := s.drawOther(x, task, rng)
		from, to := s.siteOf(x, task), s.site[option]
		partner := model.None
		switch {
		case from == to:
		case guided:
			partner = s.bestPartner(x, task, option, rng)
		case rng.IntN(2) == 0:
			partner = s.taskOn(x, to, rng)
		}
		if partner != model.None {
			s.moveTo(x, partner, from)
		}
		s.assign(x, task, option)
	}
	s.varyDecoding(x, rng)
}

// bestPartner finds the task to swap with one that takes an option. It is None if a plain move is better.
func (s *Space) bestPartner(x *Individual, task, option int32, rng *rand.Rand) int32 {
	limit := x.makespan()
	from, to := s.siteOf(x, task), s.site[option]
	endFrom := x.ends[from] - s.work[x.Genes[task]]
	endTo := x.ends[to] + s.work[option]
	best, least := model.None, s.strain(from, endFrom, limit)+s.strain(to, endTo, limit)
	var room [sampleSize]int32
	for _, other := range s.sample(x, to, room[:], rng) {
		back := s.OptionAt(other, from)
		if back == model.None {
			continue
		}
		cost := s.strain(from, endFrom+s.work[back], limit) + s.strain(to, endTo-s.work[x.Genes[other]], limit)
		if cost < least {
			best, least = other, cost
		}
	}
	return best
}

// mergeSites moves all of one site's tasks to another, and half the time that one's to it. Single
// moves cannot do this, since a site costs its rent and its transfers until the last task has left.
func (s *Space) mergeSites(x *Individual, rng *rand.Rand) {
	task := s.pick(x, rng)
	from, to := s.siteOf(x, task), s.site[s.drawOther(x, task, rng)]
	exchange := rng.IntN(2) == 0
	for task := range int32(len(x.Genes)) {
		option := model.None
		switch site := s.siteOf(x, task); {
		case site == from:
			option = s.OptionAt(task, to)
		case site == to && exchange:
			option = s.OptionAt(task, from)
		}
		if option != model.None {
			s.setGene(x, task, option)
		}
	}
	s.repairPairs(x)
}
