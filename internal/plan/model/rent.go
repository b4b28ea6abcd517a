package model

import "math"

// This file prices the time for which VMs are on, and keeps those that start on demand off until they are needed.

// Use is when a site's first task or hop starts, and when its last ends.
type Use struct{ First, Last float64 }

var noUse = Use{First: math.Inf(1)}

// IsEmpty reports whether the site has no work.
func (u Use) IsEmpty() bool { return u.First > u.Last }

// With is the use once some more work has been added.
func (u Use) With(start, finish float64) Use {
	if start < u.First {
		u.First = start
	}
	if finish > u.Last {
		u.Last = finish
	}
	return u
}

// BilledSeconds is the time for which a site is paid.
func (s *Site) BilledSeconds(u Use) float64 {
	if u.IsEmpty() {
		return 0
	}
	seconds := u.Last
	if s.StartsLate {
		seconds -= u.First - s.Boot
	}
	if seconds < s.Price.Minimum {
		return s.Price.Minimum
	}
	return seconds
}

// ExtraRent is what the bill grows by if a site's use goes from one span to another.
func (s *Site) ExtraRent(before, after Use) float64 {
	return s.Rent * (s.BilledSeconds(after) - s.BilledSeconds(before))
}

// Uses has each site's use so far. It is kept only if some site charges rent or is in a pool.
func (e *Evaluator) Uses() []Use { return e.uses }

// extraRent is what some more work on a site would add to the bill.
func (e *Evaluator) extraRent(site int32, start, finish float64) float64 {
	s := &e.Sites[site]
	if s.Rent == 0 {
		return 0
	}
	return s.ExtraRent(e.uses[site], e.uses[site].With(start, finish))
}

// savedUse is a site's use before a trial changed it.
type savedUse struct {
	site int32
	use  Use
}

// worked keeps a site on, and paid for, during some work.
func (e *Evaluator) worked(site int32, start, finish float64) {
	if e.keepsUses && (finish > e.uses[site].Last || start < e.uses[site].First) {
		e.widenUse(site, start, finish)
	}
}

func (e *Evaluator) widenUse(site int32, start, finish float64) {
	if e.trying {
		e.savedUses = append(e.savedUses, savedUse{site, e.uses[site]})
	}
	e.totals.cost += e.extraRent(site, start, finish)
	e.uses[site] = e.uses[site].With(start, finish)
}

func (e *Evaluator) restoreUses() {
	for i := len(e.savedUses) - 1; i >= 0; i-- {
		e.uses[e.savedUses[i].site] = e.savedUses[i].use
	}
	e.savedUses = e.savedUses[:0]
}

// resetUses leaves every site unused. opens is as in Solution.
func (e *Evaluator) resetUses(opens []float64) {
	for site := range e.uses {
		e.uses[site] = noUse
		e.opens[site] = e.Sites[site].Boot
	}
	for site, from := range opens {
		e.opens[site] = max(e.opens[site], from)
	}
}

// whenOpen is the first time from ready at which a hop may use both its ends.
func (e *Evaluator) whenOpen(from, to int32, ready float64) float64 {
	if ready < e.opens[from] {
		ready = e.opens[from]
	}
	if ready < e.opens[to] {
		return e.opens[to]
	}
	return ready
}

// fetchFrom is when a site that starts late should begin to fetch a task's inputs. Those that exist long before the
// task's parents end would otherwise turn it on for nothing.
func (e *Evaluator) fetchFrom(task, site int32) float64 {
	from := 0.0
	for _, parent := range e.Graph.Parents(task) {
		from = max(from, e.Finish[parent])
	}
	if from <= e.opens[site] {
		return e.opens[site]
	}
	for _, bundle := range e.Reads.At(task) {
		if _, there := e.Arrival(bundle, site); !there {
			from -= e.slowestLastHop(bundle, site)
		}
	}
	return max(e.opens[site], min(from, e.uses[site].First))
}

// slowestLastHop is the seconds that a bundle's last hop to a place may take on an idle network.
func (e *Evaluator) slowestLastHop(bundle, place int32) (seconds float64) {
	b := &e.Bundles[bundle]
	for _, way := range e.pathsFor(b, e.origins[bundle].place, place) {
		last := way[len(way)-1]
		h := e.Hop(last.From, last.To)
		seconds = max(seconds, h.Latency+b.Bytes/h.Rate)
	}
	return seconds
}
