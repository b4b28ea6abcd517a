package swarm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

const (
	// columnSample is the most tasks of each site whose memberships are drawn afresh.
	columnSample = 24
	// mostLoyalty and mostNoise bound what a task's present site, and chance, add to a membership.
	mostLoyalty, mostNoise = 0.08, 0.15
)

// member is a task that could be on either of two sites, with its option on each.
type member struct {
	task, onA, onB int32
	// degree is its membership of the second site.
	degree float64
}

// redivide draws two sites' columns afresh, and raises or lowers one until the sites are balanced.
func (m *matrix) redivide(s *Space, x *Individual, rng *rand.Rand) {
	task := s.pick(x, rng)
	a, b := s.siteOf(x, task), s.site[s.drawOther(x, task, rng)]
	if a == b {
		return
	}
	members := s.drawMembers(x, a, b, rng)
	cut := s.bestCut(x, a, b, members)
	for i, t := range members {
		option := t.onA
		if i < cut {
			option = t.onB
		}
		if option != x.Genes[t.task] {
			m.settle(s, x, t.task, option)
		}
	}
}

// drawMembers lists tasks of two sites by falling membership of b. A task belongs more to the site
// of whose capacity it takes less, and to the one that it is on.
func (s *Space) drawMembers(x *Individual, a, b int32, rng *rand.Rand) []member {
	loyalty := mostLoyalty * rng.Float64()
	noise := mostNoise * rng.Float64()
	members := make([]member, 0, 2*columnSample)
	var room [columnSample]int32
	for _, site := range [...]int32{a, b} {
		for _, task := range s.sample(x, site, room[:], rng) {
			t := member{task: task, degree: noise * rng.Float64()}
			if site == a {
				t.onA, t.onB = x.Genes[task], s.OptionAt(task, b)
			} else {
				t.onA, t.onB = s.OptionAt(task, a), x.Genes[task]
				t.degree += loyalty
			}
			if t.onA == model.None || t.onB == model.None {
				continue
			}
			ofA, ofB := s.capacity[a]*s.work[t.onA], s.capacity[b]*s.work[t.onB]
			t.degree += ofA / (ofA + ofB)
			members = append(members, t)
		}
	}
	slices.SortFunc(members, func(p, q member) int { return cmp.Compare(q.degree, p.degree) })
	return members
}

// bestCut says how many of the first members go to b for the least strain. It passes over the present division.
func (s *Space) bestCut(x *Individual, a, b int32, members []member) (cut int) {
	limit := x.makespan()
	endA, endB := x.ends[a], x.ends[b]
	moved := 0
	for _, t := range members {
		if x.Genes[t.task] == t.onB {
			endA += s.work[t.onA]
			endB -= s.work[t.onB]
			moved++
		}
	}
	// With all on a, hand them to b one by one.
	least := math.Inf(1)
	for i, t := range members {
		endA -= s.work[t.onA]
		endB += s.work[t.onB]
		if x.Genes[t.task] == t.onB {
			moved--
		} else {
			moved++
		}
		cost := s.strain(a, endA, limit) + s.strain(b, endB, limit)
		if cost < least && moved > 0 {
			cut, least = i+1, cost
		}
	}
	return cut
}

// shake moves a task's membership to another option. Then it may move membership between those two
// sites' columns in further rows, either way.
func (m *matrix) shake(s *Space, x *Individual, rng *rand.Rand) {
	for more := true; more; more = rng.IntN(4) == 0 {
		task := s.pick(x, rng)
		option := s.drawOther(x, task, rng)
		from, to := s.siteOf(x, task), s.site[option]
		for rng.IntN(2) == 0 {
			giver, taker := to, from
			if rng.IntN(3) == 0 {
				giver, taker = from, to
			}
			other := s.taskOn(x, giver, rng)
			if there := s.OptionAt(other, taker); there != model.None {
				m.settle(s, x, other, there)
			}
		}
		m.settle(s, x, task, option)
	}
}

// settle puts a task's row to rest on an option.
func (m *matrix) settle(s *Space, x *Individual, task, option int32) {
	s.assign(x, task, option)
	m.moving[task] = false
}
