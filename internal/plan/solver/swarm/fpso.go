package swarm

import "math/rand/v2"

// FPSO is the fuzzy particle swarm. A particle is a matrix of each task's membership of each of its
// options, which moves as in a continuous swarm; the task takes the option of largest membership.
type FPSO struct {
	particles
	matrices []matrix
}

// matrix has a membership and a velocity for each option.
type matrix struct {
	membership, velocity []float32
	// moving marks the tasks whose row has not come to rest on the gene. Others need no work,
	// and their cells are out of date.
	moving []bool
}

// Name implements Method.
func (*FPSO) Name() string { return "fpso" }

// Start implements Method.
func (f *FPSO) Start(r *Run) {
	f.start(r)
	for len(f.matrices) < Size {
		f.matrices = append(f.matrices, matrix{
			membership: make([]float32, len(r.Options)),
			velocity:   make([]float32, len(r.Options)),
			moving:     make([]bool, r.Tasks()),
		})
	}
	for _, m := range f.matrices {
		clear(m.moving)
	}
}

// Step implements Method.
func (f *FPSO) Step(r *Run) {
	f.moveAll(r, func(i int, x, own, leader *Individual, rng *rand.Rand) {
		m := &f.matrices[i]
		for task, gene := range x.Genes {
			if m.moving[task] || gene != own.Genes[task] || gene != leader.Genes[task] {
				x.Genes[task] = m.move(r.Space, int32(task), gene, own.Genes[task], leader.Genes[task], rng)
			}
		}
		r.repairPairs(x)
		if rng.Float32() < mutationRate {
			for _, task := range r.Mutate(x, rng) {
				m.moving[task] = false
			}
		}
	})
}

// move updates a task's row, and returns the option that it then favours.
func (m *matrix) move(s *Space, task, gene, own, leader int32, rng *rand.Rand) int32 {
	const inertia, restingWithin = 0.1, 0.05
	first, end := s.OptionRange(task)
	row := m.membership[first:end]
	velocity := m.velocity[first:end]
	if !m.moving[task] {
		clear(row)
		clear(velocity)
		row[gene-first] = 1
	}
	toOwn := ownPull * rng.Float32()
	toLeader := leaderPull * rng.Float32()
	for i := range row {
		velocity[i] = inertia*velocity[i] - (toOwn+toLeader)*row[i]
	}
	velocity[own-first] += toOwn
	velocity[leader-first] += toLeader
	largest := gene - first
	total := float32(0)
	for i := range row {
		row[i] += velocity[i]
		if row[i] < 0 {
			row[i] = 0
		}
		total += row[i]
	}
	for i := range row {
		row[i] /= total
		if row[i] > row[largest] {
			largest = int32(i)
		}
	}
	m.moving[task] = row[largest] < 1-restingWithin
	return first + largest
}
