package hyper

import (
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
)

// runnersUp is how many individuals pass to the next round beside the best.
const runnersUp = 5

// keep moves the best and the runners-up to the front of a sorted population, and returns them. A
// runner-up is apart from each that is kept before it.
func keep(p swarm.Population) swarm.Population {
	kept := 1
	for i := 1; i < len(p) && kept <= runnersUp; i++ {
		if !slices.ContainsFunc(p[:kept], func(x *swarm.Individual) bool { return !swarm.Apart(x, p[i]) }) {
			p[kept], p[i] = p[i], p[kept]
			kept++
		}
	}
	return p[:kept]
}

// transfer makes the next round's population: those that are kept, half of it perturbations of
// them, and the rest random.
func transfer(r *swarm.Run) {
	kept := keep(r.Population)
	r.Breed(r.Population[len(kept):], func(i int, x *swarm.Individual, rng *rand.Rand) {
		if i < len(r.Population)/2 {
			x.Set(kept[i%len(kept)])
			r.Mutate(x, rng)
		} else {
			r.Randomize(x, rng)
		}
	})
	r.Population.Sort()
}
