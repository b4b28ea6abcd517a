package hyper

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
)

const (
	// patience is the rounds without a gain after which HHSA changes method.
	patience = 2
	// leastDiversity is the mean number of genes by which individuals must differ from the best.
	leastDiversity = 1
)

// HHSA spends a run. It keeps to one method until that stalls or the population has all but
// converged, and then perturbs the population and changes to another at random.
func HHSA(r *swarm.Run) {
	methods := swarm.Methods()
	action := r.RNG.IntN(len(methods))
	methods[action].Start(r)
	for stalled := 0; !r.Over(); {
		before := r.Best.Score
		r.Round(methods[action])
		r.Report(methods[action].Name(), "")
		stalled++
		if r.Best.Score.Better(before) {
			stalled = 0
		}
		converged := r.Population.Diversity()*float64(r.Tasks()) < leastDiversity
		if r.Over() || stalled < patience && !converged {
			continue
		}
		r.Breed(r.Population[1:], func(_ int, x *swarm.Individual, rng *rand.Rand) { r.Mutate(x, rng) })
		r.Population.Sort()
		action = another(action, len(methods), r.RNG)
		stalled = 0
		methods[action].Start(r)
	}
}
