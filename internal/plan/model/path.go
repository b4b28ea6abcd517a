package model

import "math"

// BestPath returns the places through which a bundle goes from one place to another, the first
// included, on a network that carries nothing else. It is nil if there is no path.
func (p *Problem) BestPath(bundle, from, to int32) (places []int32) {
	if from == to {
		return []int32{from}
	}
	least := math.Inf(1)
	for _, rest := range p.pathsFor(&p.Bundles[bundle], from, to) {
		candidate := append([]int32{from}, rest...)
		if cost := p.PathCost(bundle, candidate); cost < least {
			places = candidate
			least = cost
		}
	}
	return places
}

// PathCost is what a path adds to the objective, if the whole run waits for it.
func (p *Problem) PathCost(bundle int32, places []int32) (cost float64) {
	b := &p.Bundles[bundle]
	perSecond := p.SecondRate() + p.Rates.Cost*p.Sites[places[len(places)-1]].Rent + 1e-9/(p.Reference.Time+1)
	for i, to := range places[1:] {
		h := p.Hop(places[i], to)
		cost += perSecond*(h.Latency+b.Largest/h.Rate) + b.Bytes*(p.Rates.Energy*h.Energy+p.Rates.Cost*h.Cost)
	}
	return cost
}
