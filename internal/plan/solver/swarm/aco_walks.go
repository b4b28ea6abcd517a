package swarm

import (
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

const (
	// A guided walk has up to mostLegs, and chooses each among tasksInView.
	mostLegs, tasksInView = 4, 8
	// overfillWeight prices a second past the plan's length, against a second of work.
	overfillWeight = 3
	// mendable is the most overfilling that counts against a leg, as a share of the task's work.
	mendable = 0.1
	// hopeless is the share of the highest appeal below which a leg's odds are too small to work out.
	hopeless = 0.75
	// mostGathered bounds a walk along the workflow's edges.
	mostGathered = 24
)

// walk takes a task off a site. If its new site then ends too late, it takes another off that, and so on.
func (a *ACO) walk(s *Space, ant *Individual, rng *rand.Rand) {
	limit := ant.makespan()
	site := s.siteOf(ant, s.pick(ant, rng))
	carried := model.None
	var room [tasksInView]int32
	for range mostLegs {
		tasks := s.sample(ant, site, room[:], rng)
		tasks = slices.DeleteFunc(tasks, func(task int32) bool { return task == carried })
		task, option := a.chooseLeg(s, ant, tasks, limit, rng)
		if task == model.None {
			return
		}
		s.assign(ant, task, option)
		carried = task
		if ant.ends[site] <= limit {
			site = s.site[option]
		}
		if ant.ends[site] < limit {
			return
		}
	}
}

// chooseLeg draws one of some tasks and another site for it, with odds in proportion to the pheromone
// times a power of the appeal: the capacity that the leg frees, over what it takes and what it overfills.
func (a *ACO) chooseLeg(
	s *Space, ant *Individual, tasks []int32, limit float64, rng *rand.Rand,
) (task, option int32) {
	task, option = model.None, model.None
	var total, highest float64
	for _, candidate := range tasks {
		gene := ant.Genes[candidate]
		from := s.site[gene]
		freed := s.capacity[from] * s.work[gene]
		stillOver := positive(ant.ends[from] - s.work[gene] - limit)
		for o, end := s.OptionRange(candidate); o < end; o++ {
			to := s.site[o]
			if freed < hopeless*highest*s.capacity[to]*s.work[o] || to == from {
				continue
			}
			// The next leg may mend an overfilled site, so that counts only up to a point.
			over := positive(ant.ends[to] + s.work[o] - limit)
			if most := mendable * s.work[gene]; over > most {
				over = most
			}
			taken := s.capacity[to] * (s.work[o] + overfillWeight*(stillOver+over))
			if freed < hopeless*highest*taken {
				continue
			}
			appeal := freed / taken
			if appeal > highest {
				highest = appeal
			}
			odds := float64(a.pheromone[o]) * sixteenthPower(appeal)
			total += odds
			if rng.Float64()*total < odds {
				task, option = candidate, o
			}
		}
	}
	return task, option
}

func sixteenthPower(x float64) float64 {
	x *= x
	x *= x
	x *= x
	return x * x
}

// positive is max(0, x) without the care for NaN, which shows in an inner loop.
func positive(x float64) float64 {
	if x < 0 {
		return 0
	}
	return x
}

// wander is a walk that ignores the loads. It goes by pheromone and prior alone, and may end with a leg back.
func (a *ACO) wander(s *Space, ant *Individual, rng *rand.Rand) {
	for more := true; more; more = rng.IntN(4) == 0 {
		task := s.pick(ant, rng)
		home := s.siteOf(ant, task)
		for {
			option := a.follow(s, ant, task, rng)
			next := s.taskOn(ant, s.site[option], rng)
			s.assign(ant, task, option)
			if rng.IntN(2) == 0 {
				break
			}
			if rng.IntN(3) > 0 {
				s.moveTo(ant, next, home)
				break
			}
			task = next
		}
	}
}

// follow draws another option for a task, with odds in proportion to its pheromone times its prior.
func (a *ACO) follow(s *Space, ant *Individual, task int32, rng *rand.Rand) int32 {
	first, end := s.OptionRange(task)
	chosen, total := ant.Genes[task], float32(0)
	for option := first; option < end; option++ {
		if option == ant.Genes[task] {
			continue
		}
		odds := a.pheromone[option] * (s.prior[option] + 0.5/float32(end-first))
		total += odds
		if rng.Float32()*total < odds {
			chosen = option
		}
	}
	return chosen
}

// gather is a walk along the workflow's edges, which takes each task on its way to one site.
func (a *ACO) gather(s *Space, ant *Individual, rng *rand.Rand) {
	task := s.pick(ant, rng)
	option := a.follow(s, ant, task, rng)
	site := s.site[option]
	s.assign(ant, task, option)
	for range rng.IntN(mostGathered) {
		task = s.neighbour(task, rng)
		s.moveTo(ant, task, site)
	}
}
