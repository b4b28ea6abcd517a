package swarm

import "math/rand/v2"

const (
	tournament    = 6
	crossoverRate = 0.6
)

// GA is a genetic algorithm: tournaments, crossover, mutation, and survival of the best among parents
// and children together.
type GA struct{}

// Name implements Method.
func (*GA) Name() string { return "ga" }

// Start implements Method.
func (*GA) Start(*Run) {}

// Step implements Method.
func (*GA) Step(r *Run) {
	choose := func(rng *rand.Rand) *Individual {
		winner := Size
		for range tournament {
			winner = min(winner, rng.IntN(Size))
		}
		return r.Population[winner]
	}
	r.Breed(r.spare, func(_ int, child *Individual, rng *rand.Rand) {
		child.Set(choose(rng))
		switch {
		case r.guided(rng):
			r.crossSites(child, choose(rng))
		case rng.Float32() < crossoverRate:
			r.crossover(child, choose(rng), 0.5, rng)
		}
		r.Mutate(child, rng)
	})
	r.Population.survive(r.spare)
}
