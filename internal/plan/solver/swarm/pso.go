package swarm

import (
	"math/rand/v2"
	"slices"
)

// The most that a particle is drawn to its own best, and to the swarm's.
const ownPull, leaderPull = 1.75, 3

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
		x.last = leader.last
		if rng.IntN(2) == 0 {
			x.decoding = leader.decoding
		}
		move(i, x, f.bests[i], leader, rng)
	})
	for i, x := range f.positions {
		if compare(x, f.bests[i]) <= 0 {
			f.bests[i].Set(x)
		}
	}
	r.Population.Sort()
}

// PSO is a discrete particle swarm. Sites have no order, so a velocity is the odds that a task jumps
// to where the particle's own best or the swarm's has it; otherwise it stays, by inertia.
type PSO struct{ particles }

// Name implements Method.
func (*PSO) Name() string { return "pso" }

// Start implements Method.
func (p *PSO) Start(r *Run) { p.start(r) }

// Step implements Method.
func (p *PSO) Step(r *Run) {
	p.moveAll(r, func(_ int, x, own, leader *Individual, rng *rand.Rand) {
		r.crossover(x, own, ownPull*rng.Float32(), rng)
		r.crossover(x, leader, leaderPull*rng.Float32(), rng)
		if rng.Float32() < mutationRate {
			r.Mutate(x, rng)
		}
	})
}
