package model

import "math"

// Way returns the places through which a bundle goes from one place to another, the first
// included, on a network that carries nothing else. It is nil if there is no way.
func (p *Problem) Way(bundle, from, to int32) (way []int32) {
	if from == to {
		return []int32{from}
	}
	least := math.Inf(1)
	for _, rest := range p.pathsFor(&p.Bundles[bundle], from, to) {
		candidate := append([]int32{from}, rest...)
		if worth := p.WayWorth(bundle, candidate); worth < least {
			way, least = candidate, worth
		}
	}
	return way
}

// WayWorth is what a way adds to the objective, if the whole run waits for it.
func (p *Problem) WayWorth(bundle int32, way []int32) (worth float64) {
	b := &p.Bundles[bundle]
	perSecond := p.SecondRate() + p.Rates.Cost*p.Sites[way[len(way)-1]].Rent + 1e-9/(p.Reference.Time+1)
	for i, to := range way[1:] {
		h := p.Hop(way[i], to)
		worth += perSecond*(h.Latency+b.Largest/h.Rate) + b.Bytes*(p.Rates.Energy*h.Energy+p.Rates.Cost*h.Cost)
	}
	return worth
}
