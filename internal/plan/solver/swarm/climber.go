package swarm

import "math/rand/v2"

// Climber is a control for the other methods: it mutates the best individual, and keeps a mutant that is no worse.
type Climber struct{}

// Name implements Method.
func (*Climber) Name() string { return "climb" }

// Start implements Method.
func (*Climber) Start(r *Run) {
	for _, x := range r.Population[1:] {
		x.Set(r.Population[0])
	}
}

// Step implements Method. It tries one mutant at a time, so that each builds on the last.
func (c *Climber) Step(r *Run) {
	best, mutant := r.Population[0], r.spare[:1]
	for range Size {
		r.Breed(mutant, func(_ int, x *Individual, rng *rand.Rand) {
			x.Set(best)
			r.Mutate(x, rng)
		})
		if compare(mutant[0], best) <= 0 {
			best.Set(mutant[0])
		}
	}
	c.Start(r)
}
