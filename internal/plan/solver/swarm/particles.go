package swarm

import (
	"math/rand/v2"
	"slices"
)

// pulls are how strongly a particle is drawn to its own best, and to the swarm's, in one step.
type pulls struct{ own, leader float32 }

func drawPulls(rng *rand.Rand) pulls {
	const mostOwn, mostLeader = 1.75, 3
	return pulls{mostOwn * rng.Float32(), mostLeader * rng.Float32()}
}

// particles is what both kinds of swarm keep: where each particle is, and the best place it has been.
// Those bests are the run's population.
type particles struct{ positions, bests Population }

func (f *particles) start(r *Run) {
	if f.positions == nil {
		f.positions = r.NewPopulation()
	}
	f.bests = slices.Clone(r.Population)
	for i, x := range f.positions {
		x.Set(f.bests[i])
	}
}

// moveAll moves every particle, given its own best and the swarm's.
func (f *particles) moveAll(r *Run, move func(i int, x, own, leader *Individual, rng *rand.Rand)) {
	r.Breed(f.positions, func(i int, x *Individual, rng *rand.Rand) {
		leader := r.Population[0]
		if rng.IntN(2) == 0 {
			x.decoding = leader.decoding
		}
		move(i, x, f.bests[i], leader, rng)
	})
	f.remember(r.Population[0])
	r.Population.Sort()
}

// remember updates each particle's best. The last outsiders do not give theirs up for a place in the
// leader's niche. They offer it to the worst particle that is already there.
func (f *particles) remember(leader *Individual) {
	var insiders Population
	for _, best := range f.bests {
		if !Apart(leader, best) {
			insiders = append(insiders, best)
		}
	}
	for i, x := range f.positions {
		best := f.bests[i]
		if compare(x, best) > 0 {
			continue
		}
		entersNiche := !slices.Contains(insiders, best) && !Apart(leader, x)
		switch {
		case entersNiche && len(insiders) < Size-outsiders:
			insiders = append(insiders, best)
		case entersNiche:
			best = slices.MaxFunc(insiders, compare)
		}
		if compare(x, best) <= 0 {
			best.Set(x)
		}
	}
}
