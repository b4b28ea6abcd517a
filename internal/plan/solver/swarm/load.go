package swarm

import (
	"math/rand/v2"
	"slices"
)

const (
	// sampleSize is the most tasks of one site that an operator looks at, so that it costs about an evaluation.
	sampleSize = 32
	// leastGuidance and mostGuidance bound the share of moves that go by the sites' loads.
	leastGuidance, mostGuidance = 0.1, 0.9
	// overrunWeight is how much more it counts to pass the plan's length than to come near it.
	overrunWeight = 10
	// lastSiteRate is the share of moves that start on the site that ends last.
	lastSiteRate = 0.2
)

// findWork prepares the estimate of the sites' loads. It says much of a bag's length. On a workflow,
// or where more than length counts, it says little, and most moves are blind.
func (s *Space) findWork() {
	s.site = make([]int32, len(s.Options))
	s.work = make([]float64, len(s.Options))
	for task := range int32(s.Tasks()) {
		for option, end := s.OptionRange(task); option < end; option++ {
			o := &s.Options[option]
			s.site[option] = o.Site
			s.work[option] = (o.Seconds + 1e-9) / s.width(task, o)
		}
	}
	s.guidance = leastGuidance
	if s.lanes != nil && !s.trades() {
		s.guidance = mostGuidance
	}
}

func (s *Space) guided(rng *rand.Rand) bool { return rng.Float64() < s.guidance }

// setGene changes one gene, and the estimate of the two sites' ends with it.
func (s *Space) setGene(x *Individual, task, option int32) {
	old := x.Genes[task]
	x.ends[s.site[old]] -= s.work[old]
	x.ends[s.site[option]] += s.work[option]
	x.Genes[task] = option
}

func (x *Individual) makespan() float64 { return slices.Max(x.ends) }

// lastSite is the one whose work ends last.
func (x *Individual) lastSite() int32 {
	last := 0
	for site, end := range x.ends {
		if end > x.ends[last] {
			last = site
		}
	}
	return int32(last)
}

// strain is what guided moves lower: the square of a site's end, and much more for passing a limit.
// Weighed by capacity, its sum is least when all sites end together, and not when the fast ones are full.
func (s *Space) strain(site int32, end, limit float64) float64 {
	if end <= limit {
		return s.capacity[site] * end * end
	}
	return s.capacity[site] * (end*end + overrunWeight*limit*(end-limit))
}

// pick draws a task to move. Some are on the site that ends last, since only that can shorten the plan.
func (s *Space) pick(x *Individual, rng *rand.Rand) int32 {
	if rng.Float64() < lastSiteRate {
		return s.taskOn(x, x.lastSite(), rng)
	}
	return rng.Int32N(int32(len(x.Genes)))
}

// taskOn looks for a task on a site, and settles for another if the site has few.
func (s *Space) taskOn(x *Individual, site int32, rng *rand.Rand) (task int32) {
	for range 4 * len(s.Sites) {
		task = rng.Int32N(int32(len(x.Genes)))
		if s.siteOf(x, task) == site {
			break
		}
	}
	return task
}

// sample fills room with tasks that are on a site, from a random one on, and returns what it has filled.
func (s *Space) sample(x *Individual, site int32, room []int32, rng *rand.Rand) []int32 {
	start := rng.IntN(len(x.Genes))
	found := 0
	for _, span := range [...][2]int{{start, len(x.Genes)}, {0, start}} {
		for i, gene := range x.Genes[span[0]:span[1]] {
			if s.site[gene] != site {
				continue
			}
			room[found] = int32(span[0] + i)
			found++
			if found == len(room) {
				return room
			}
		}
	}
	return room[:found]
}
