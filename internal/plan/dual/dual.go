// Package dual prices the time of sites so that, when every task takes the site that is cheapest
// for it, the sites come out about evenly loaded. These are the dual prices of the linear
// relaxation of load balancing, and what the tasks pay is a floor under every real assignment.
package dual

import "math"

// Table holds what each task asks of each site, task by task.
type Table struct {
	// Capacity is each site's cores; 0 for one that takes no task.
	Capacity []float64
	// Held is the core-seconds, or +Inf where the task cannot run.
	Held []float64
	// Extra is what else the choice costs, as seconds of the whole run.
	Extra []float64
}

// assign sends every task to its cheapest site and returns the sum paid, with each site's core-seconds.
func (t *Table) assign(prices, loads []float64) (paid float64) {
	clear(loads)
	for row := 0; row < len(t.Held); row += len(prices) {
		held := t.Held[row : row+len(prices)]
		extra := t.Extra[row : row+len(prices)]
		best, least := 0, math.Inf(1)
		for site, seconds := range held {
			if cost := extra[site] + prices[site]*seconds; cost < least {
				best, least = site, cost
			}
		}
		paid += least
		loads[best] += held[best]
	}
	return paid
}

// Prices returns the price of a core-second on each site, such that a second of all the cores
// costs 1, and the floor that they prove for the length plus the extras. From a first guess, it
// raises the prices of overloaded sites and lowers the rest, in ever smaller steps. progress gives
// the share of the effort that is gone after some rounds.
func (t *Table) Prices(guess []float64, progress func(rounds int) float64) (best []float64, floor float64) {
	prices := append([]float64(nil), guess...)
	loads := make([]float64, len(guess))
	floor = math.Inf(-1)
	for round := 1; ; round++ {
		var total, mean float64
		for site := range prices {
			prices[site] = max(prices[site], 1e-12)
			total += prices[site] * t.Capacity[site]
		}
		for site := range prices {
			prices[site] /= total
		}
		paid := t.assign(prices, loads)
		if paid > floor {
			floor = paid
			best = append(best[:0], prices...)
		}
		for site := range prices {
			mean += prices[site] * loads[site]
		}
		done := progress(round)
		if done >= 1 || mean == 0 {
			return best, floor
		}
		for site, capacity := range t.Capacity {
			if capacity > 0 {
				prices[site] *= math.Exp(0.4 * math.Pow(0.003, done) * min(2, loads[site]/capacity/mean-1))
			}
		}
	}
}
