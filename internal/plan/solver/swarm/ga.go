package swarm

import "math/rand/v2"

const (
	tournament    = 6
	crossoverRate = 0.6
)

// GA is a genetic algorithm: tournaments, uniform crossover, and survival of the best among parents
// and children together.
type GA struct{}

// Name implements Method.
func (*GA) Name() string { return "ga" }

// Start implements Method.
func (*GA) Start(*Run) {}

// Step implements Method.
func (*GA) Step(r *Run) {
	choose := func(dice *rand.Rand) *Individual {
		winner := Size
		for range tournament {
			winner = min(winner, dice.IntN(Size))
		}
		return r.Population[winner]
	}
	r.Breed(r.spare, func(_ int, child *Individual, dice *rand.Rand) {
		child.Set(choose(dice))
		if dice.Float32() < crossoverRate {
			r.blend(child, choose(dice), 0.5, dice)
		}
		r.Mutate(child, dice)
	})
	r.Population.survive(r.spare)
}

// blend gives x each gene of another with some odds.
func (s *Space) blend(x, other *Individual, odds float32, dice *rand.Rand) {
	for task, gene := range other.Genes {
		if x.Genes[task] != gene && dice.Float32() < odds {
			x.Genes[task] = gene
		}
	}
	s.reunite(x)
}
