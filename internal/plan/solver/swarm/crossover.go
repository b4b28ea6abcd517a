package swarm

import "math/rand/v2"

// crossover gives x each gene of another with some odds.
func (s *Space) crossover(x, other *Individual, odds float32, rng *rand.Rand) {
	for task := range differences(x, other) {
		if odds >= 1 || rng.Float32() < odds {
			s.setGene(x, task, other.Genes[task])
		}
	}
	s.repairPairs(x)
}

// crossSites gives x each group of sites that another has balanced better.
func (s *Space) crossSites(x, other *Individual) {
	groups := s.groupSites(x, other)
	limit := min(x.makespan(), other.makespan())
	gains := make([]float64, len(s.Sites))
	for site := range int32(len(gains)) {
		gains[groups.of(site)] += s.strain(site, x.ends[site], limit) - s.strain(site, other.ends[site], limit)
	}
	for task := range differences(x, other) {
		if gains[groups.of(s.siteOf(x, task))] > 0 {
			s.setGene(x, task, other.Genes[task])
		}
	}
}

// siteGroups joins the sites between which two individuals place some task differently. Each group's
// sites hold the same tasks in both, so a child may take any group from either and keep its balance.
type siteGroups []int32

func (s *Space) groupSites(a, b *Individual) siteGroups {
	groups := make(siteGroups, len(s.Sites))
	for site := range groups {
		groups[site] = int32(site)
	}
	for task := range differences(a, b) {
		groups[groups.of(s.siteOf(a, task))] = groups.of(s.siteOf(b, task))
	}
	return groups
}

// of names a site's group by one of its sites.
func (g siteGroups) of(site int32) int32 {
	for g[site] != site {
		g[site] = g[g[site]]
		site = g[site]
	}
	return site
}
