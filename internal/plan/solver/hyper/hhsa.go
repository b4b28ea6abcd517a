package hyper

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
)

// leastDiversity is that below which a population counts as converged.
const leastDiversity = 0.1

// HHSA spends a run. It keeps to one method until a round gains nothing or the population has
// converged, and then perturbs the population and changes to another at random.
func HHSA(r *swarm.Run) {
	methods := swarm.Methods()
	action := r.RNG.IntN(len(methods))
	methods[action].Start(r)
	for !r.Over() {
		before := r.Best.Score
		r.Round(methods[action])
		r.Report(methods[action].Name(), "")
		gained := r.Best.Score.Better(before)
		converged := r.Population.Diversity() < leastDiversity
		if r.Over() || gained && !converged {
			continue
		}
		r.Breed(r.Population[1:], func(_ int, x *swarm.Individual, rng *rand.Rand) { r.Mutate(x, rng) })
		r.Population.Sort()
		action = another(action, len(methods), r.RNG)
		methods[action].Start(r)
	}
}
