package swarm

import "math/rand/v2"

const (
	evaporation = 0.3
	// rankDecay is the trail that an individual lays at the start, as a share of the one before it.
	rankDecay = 0.8
)

// ACO is a max-min ant system. An ant gives each task an option with odds in proportion to its
// pheromone times its prior. After each step the trails fade, and the best plan's are laid again.
type ACO struct {
	// pheromone is by option, from 0 to 1. Its floor is the mutation that ants may end with.
	pheromone []float32
	// settled holds the option of each task that has but one trail left, or -1.
	settled []int32
	// odds and totals are what the ants of one step choose by.
	odds, totals []float32
}

// Name implements Method.
func (*ACO) Name() string { return "aco" }

// Start implements Method. Each individual lays a trail, a better one more.
func (a *ACO) Start(r *Run) {
	if a.pheromone == nil {
		a.pheromone = make([]float32, len(r.Options))
		a.odds = make([]float32, len(r.Options))
		a.settled = make([]int32, r.Tasks())
		a.totals = make([]float32, r.Tasks())
	}
	clear(a.pheromone)
	weight := float32(1 - rankDecay)
	for _, x := range r.Population {
		for _, gene := range x.Genes {
			a.pheromone[gene] += weight
		}
		weight *= rankDecay
	}
	for task := range int32(r.Tasks()) {
		a.weigh(r.Space, task)
	}
}

// weigh works out a task's odds. Trails too faint to matter are dropped.
func (a *ACO) weigh(s *Space, task int32) {
	const faint = 1e-3
	first, end := s.OptionRange(task)
	trails := 0
	a.totals[task] = 0
	for option := first; option < end; option++ {
		if a.pheromone[option] < faint {
			a.pheromone[option] = 0
		} else {
			trails++
			a.settled[task] = option
		}
		a.odds[option] = a.pheromone[option] * a.pheromone[option] * s.prior[option]
		a.totals[task] += a.odds[option]
	}
	if trails != 1 {
		a.settled[task] = -1
	}
}

// Step implements Method.
func (a *ACO) Step(r *Run) {
	r.Breed(r.spare, func(_ int, ant *Individual, rng *rand.Rand) {
		ant.decoding = r.Population[0].decoding
		ant.last = r.Population[0].last
		for task, option := range a.settled {
			if option < 0 {
				first, end := r.OptionRange(int32(task))
				option = first + roulette(a.odds[first:end], a.totals[task], rng)
			}
			ant.Genes[task] = option
		}
		r.repairPairs(ant)
		if rng.Float32() < mutationRate {
			r.Mutate(ant, rng)
		}
	})
	r.Population.survive(r.spare)
	for task, gene := range r.Population[0].Genes {
		if a.settled[task] == gene {
			continue
		}
		for option, end := r.OptionRange(int32(task)); option < end; option++ {
			a.pheromone[option] *= 1 - evaporation
		}
		a.pheromone[gene] += evaporation
		a.weigh(r.Space, int32(task))
	}
}
