package swarm

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// FPSO is the fuzzy particle swarm. A particle is a matrix of each task's membership of each of its
// options, which moves as in a continuous swarm; the task takes the option of largest membership.
// Turbulence then moves membership between two sites' columns.
type FPSO struct {
	particles
	matrices []matrix
}

// matrix has a row for each task.
type matrix struct {
	rows []row
	// moving marks the tasks whose row has not come to rest on the gene. Others need no work,
	// and their rows are out of date.
	moving []bool
}

// row holds a task's largest memberships. A task is drawn to two options at a time, so the rest are all but 0.
type row [4]cell

type cell struct {
	option               int32
	membership, velocity float32
}

func restingOn(option int32) row {
	unused := cell{option: model.None}
	return row{{option: option, membership: 1}, unused, unused, unused}
}

// Name implements Method.
func (*FPSO) Name() string { return "fpso" }

// Start implements Method.
func (f *FPSO) Start(r *Run) {
	f.start(r)
	for len(f.matrices) < Size {
		f.matrices = append(f.matrices, matrix{make([]row, r.Tasks()), make([]bool, r.Tasks())})
	}
	for _, m := range f.matrices {
		clear(m.moving)
	}
}

// Step implements Method.
func (f *FPSO) Step(r *Run) {
	f.moveAll(r, func(i int, x, own, leader *Individual, rng *rand.Rand) {
		m := &f.matrices[i]
		m.fly(r.Space, x, own, leader, drawPulls(rng))
		switch {
		case r.relaxing(rng):
			r.relax(x, rng)
			clear(m.moving)
		case r.guided(rng):
			m.redivide(r.Space, x, rng)
		default:
			m.shake(r.Space, x, rng)
		}
		r.varyDecoding(x, rng)
	})
}

// fly moves every row that is not at rest, and gives its task the option of largest membership.
func (m *matrix) fly(s *Space, x, own, leader *Individual, pull pulls) {
	const restingWithin = 0.05
	for task, gene := range x.Genes {
		toOwn, toLeader := own.Genes[task], leader.Genes[task]
		if !m.moving[task] {
			if gene == toOwn && gene == toLeader {
				continue
			}
			m.rows[task] = restingOn(gene)
		}
		largest := m.rows[task].move(toOwn, toLeader, pull)
		m.moving[task] = largest.membership < 1-restingWithin
		if largest.option != gene {
			s.setGene(x, int32(task), largest.option)
		}
	}
	s.repairPairs(x)
}

// move updates the velocities and then the memberships, which stay a distribution. It returns the largest.
func (r *row) move(own, leader int32, pull pulls) cell {
	const inertia = 0.1
	r.admit(own, leader)
	r.admit(leader, own)
	total := float32(0)
	for i := range r {
		c := &r[i]
		c.velocity = inertia*c.velocity - (pull.own+pull.leader)*c.membership
		if c.option == own {
			c.velocity += pull.own
		}
		if c.option == leader {
			c.velocity += pull.leader
		}
		c.membership += c.velocity
		if c.membership < 0 {
			c.membership = 0
		}
		total += c.membership
	}
	largest := 0
	for i := range r {
		r[i].membership /= total
		if r[i].membership > r[largest].membership {
			largest = i
		}
	}
	return r[largest]
}

// admit finds an option a cell: that of least membership, unless another option is to keep it.
func (r *row) admit(option, kept int32) {
	var least *cell
	for i := range r {
		c := &r[i]
		if c.option == option {
			return
		}
		if c.option != kept && (least == nil || c.membership < least.membership) {
			least = c
		}
	}
	*least = cell{option: option}
}
