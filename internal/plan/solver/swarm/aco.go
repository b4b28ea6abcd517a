package swarm

import (
	"math/rand/v2"
	"slices"
)

const (
	evaporation = 0.05
	// leastPheromone keeps every option open.
	leastPheromone = 0.3
	// trailLayers is how many of the best individuals lay trails.
	trailLayers = 4
	// gatherRate is the share of a workflow's blind walks that follow its edges.
	gatherRate = 0.4
)

// ACO is a max-min ant system whose ants rebuild a part of the best plan. An ant walks from site to
// site, and carries a task on each leg. After each step the trails fade, and the best plans' are laid again.
type ACO struct {
	// pheromone is by option, from leastPheromone to 1.
	pheromone []float32
}

// Name implements Method.
func (*ACO) Name() string { return "aco" }

// Start implements Method. Trails from earlier rounds stay.
func (a *ACO) Start(r *Run) {
	if a.pheromone == nil {
		a.pheromone = slices.Repeat([]float32{leastPheromone}, len(r.Options))
	}
	a.lay(r.Population[:trailLayers])
}

// lay lets every trail fade, and renews those of some plans.
func (a *ACO) lay(plans Population) {
	for option, trail := range a.pheromone {
		a.pheromone[option] = trail + evaporation*(leastPheromone-trail)
	}
	for _, x := range plans {
		for _, gene := range x.Genes {
			a.pheromone[gene] = 1
		}
	}
}

// Step implements Method.
func (a *ACO) Step(r *Run) {
	r.Breed(r.spare, func(_ int, ant *Individual, rng *rand.Rand) {
		ant.Set(r.Population[0])
		switch {
		case r.relaxing(rng):
			r.relax(ant, rng)
		case r.guided(rng):
			a.walk(r.Space, ant, rng)
		case r.lanes == nil && rng.Float64() < gatherRate:
			a.gather(r.Space, ant, rng)
		default:
			a.wander(r.Space, ant, rng)
		}
		r.varyDecoding(ant, rng)
	})
	r.Population.survive(r.spare)
	a.lay(r.Population[:trailLayers])
}
