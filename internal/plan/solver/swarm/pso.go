package swarm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// PSO is a discrete particle swarm. Sites have no order, so a velocity is the odds that a task jumps
// to where the particle's own best or the swarm's has it; otherwise it stays, by inertia.
// Turbulence then moves a few tasks, so that a swarm that has gathered still searches.
type PSO struct{ particles }

// Name implements Method.
func (*PSO) Name() string { return "pso" }

// Start implements Method.
func (p *PSO) Start(r *Run) { p.start(r) }

// Step implements Method.
func (p *PSO) Step(r *Run) {
	p.moveAll(r, func(_ int, x, own, leader *Individual, rng *rand.Rand) {
		pull := drawPulls(rng)
		r.crossover(x, own, pull.own, rng)
		r.crossover(x, leader, pull.leader, rng)
		switch {
		case r.relaxing(rng):
			r.relax(x, rng)
		case r.guided(rng):
			r.reinsert(x, rng)
		default:
			r.scatter(x, rng)
		}
		r.varyDecoding(x, rng)
	})
}

// reinsert lifts a few tasks, and drops each, the longest first, where it adds least strain.
func (s *Space) reinsert(x *Individual, rng *rand.Rand) {
	limit := x.makespan()
	lifted := s.lift(x, rng)
	slices.SortFunc(lifted, func(a, b int32) int { return cmp.Compare(s.work[x.Genes[b]], s.work[x.Genes[a]]) })
	for _, task := range lifted {
		best, least := x.Genes[task], math.Inf(1)
		for option, end := s.OptionRange(task); option < end; option++ {
			site := s.site[option]
			cost := s.strain(site, x.ends[site]+s.work[option], limit) - s.strain(site, x.ends[site], limit)
			if cost < least {
				best, least = option, cost
			}
		}
		x.Genes[task] = best
		x.ends[s.site[best]] += s.work[best]
	}
	s.repairPairs(x)
}

// lift takes some tasks' work out of the ends of sites that could run each other's tasks.
func (s *Space) lift(x *Individual, rng *rand.Rand) []int32 {
	const mostSites, mostOfEach = 5, 5
	lifted := make([]int32, 0, mostSites*mostOfEach)
	task := s.pick(x, rng)
	site := s.siteOf(x, task)
	for range 2 + rng.IntN(mostSites-1) {
		for range 1 + rng.IntN(mostOfEach) {
			task = s.taskOn(x, site, rng)
			if !slices.Contains(lifted, task) {
				lifted = append(lifted, task)
				x.ends[s.siteOf(x, task)] -= s.work[x.Genes[task]]
			}
		}
		site = s.site[s.drawOther(x, task, rng)]
	}
	return lifted
}

// scatter makes a few tasks jump at random, some to the site that the one before has left. A task may
// take parents and children along.
func (s *Space) scatter(x *Individual, rng *rand.Rand) {
	vacated := model.None
	for more := true; more; more = rng.IntN(2) == 0 {
		task := s.pick(x, rng)
		from := s.siteOf(x, task)
		if vacated != model.None && rng.IntN(2) == 0 {
			s.moveTo(x, task, vacated)
		}
		if s.siteOf(x, task) == from {
			s.assign(x, task, s.drawOther(x, task, rng))
		}
		for rng.IntN(3) == 0 {
			s.moveTo(x, s.neighbour(task, rng), s.siteOf(x, task))
		}
		vacated = from
	}
}
