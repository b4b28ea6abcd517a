package milp

import (
	"fmt"
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// trip is a bundle's path to a place on an ideal network.
type trip struct {
	path model.Path
	// seconds is how long it takes, and earliest when it can end, given the VMs' boot.
	seconds, earliest float64
}

// trip finds a bundle's path from the site that makes it, or from its best holder for model.None.
func (l *layout) trip(bundle, from, place int32) (t trip, possible bool) {
	sources := l.Bundles[bundle].At
	if from != model.None {
		sources = []int32{l.Sites[from].Place}
	} else if sources == nil {
		sources = []int32{place}
	}
	least := math.Inf(1)
	var best model.Path
	for _, source := range sources {
		path, exists := l.BestPath(bundle, source, place)
		if cost := l.PathCost(bundle, path, place); exists && cost < least {
			best, least = path, cost
		}
	}
	return l.timed(bundle, best), !math.IsInf(least, 1)
}

func (l *layout) timed(bundle int32, path model.Path) trip {
	t := trip{path: path}
	for _, leg := range path {
		h := l.Hop(leg.From, leg.To)
		seconds := h.Latency + l.Bundles[bundle].Largest/h.Rate
		t.seconds += seconds
		t.earliest = max(t.earliest, h.Opens) + seconds
	}
	return t
}

// payments holds the variable that is 1 if a bundle makes a hop, for each hop that has a price.
type payments map[model.Leg]variable

// paidAs returns the hop whose payment covers the given one: itself, unless a hop between the same two file
// systems has the same price.
func (f *formulation) paidAs(paid payments, leg model.Leg) model.Leg {
	h := f.Hop(leg.From, leg.To)
	for other := range paid {
		like := f.Hop(other.From, other.To)
		sameEnds := f.SameFiles(leg.From, other.From) && f.SameFiles(leg.To, other.To)
		if sameEnds && like.Energy == h.Energy && like.Cost == h.Cost {
			return other
		}
	}
	return leg
}

// deliver brings a bundle to each of its readers, and if it is a result, to its target. A hop that
// serves several of them is paid for once.
func (f *formulation) deliver(bundle int32) {
	paid := payments{}
	for _, reader := range f.Readers.At(bundle) {
		f.deliverTo(bundle, reader, f.start[reader], paid)
	}
	if f.Bundles[bundle].Result {
		f.deliverTo(bundle, model.None, f.length, paid)
	}
}

// end is a site that one end of a delivery may be on, with the sum that is 1 if it is. For an end
// that is fixed, the sum is empty.
type end struct {
	site  int32
	there sum
}

func (f *formulation) ends(task, fixed int32) (ends []end) {
	if task == model.None {
		return []end{{site: fixed}}
	}
	for site := range int32(len(f.Sites)) {
		if there := f.on(task, site); len(there) > 0 {
			ends = append(ends, end{site, there})
		}
	}
	return ends
}

// deliverTo has a variable for each pair of sites that the producer and the reader may be on. Making
// those add up to each one's placement linearises the product of the two.
func (f *formulation) deliverTo(bundle, reader int32, needed variable, paid payments) {
	b := &f.Bundles[bundle]
	sources := f.ends(b.Producer, model.None)
	targets := f.ends(reader, b.Target)
	leaving := make([]sum, len(sources))
	arriving := make([]sum, len(targets))
	arrival := f.finish(b.Producer)
	var earliest sum
	var hops []model.Leg
	crossing := map[model.Leg]sum{}
	booting := false
	for i, source := range sources {
		for j, target := range targets {
			t, possible := f.trip(bundle, source.site, f.Sites[target.site].Place)
			if !possible {
				continue
			}
			z := f.newNumber(fmt.Sprint("pair_", len(f.columns)), 1)
			leaving[i] = leaving[i].plus(1, z)
			arriving[j] = arriving[j].plus(1, z)
			arrival = arrival.plus(t.seconds, z)
			earliest = earliest.plus(t.earliest, z)
			booting = booting || t.earliest > t.seconds
			if reader != model.None {
				f.energy = f.energy.plus(f.InputEnergy(bundle, source.site, target.site), z)
			}
			readerSite := target.site
			if reader == model.None {
				readerSite = model.None
			}
			f.keepEnds(bundle, t, z, source.site, readerSite)
			for _, h := range t.path {
				if crossing[h] == nil {
					hops = append(hops, h)
				}
				crossing[h] = crossing[h].plus(1, z)
			}
		}
	}
	f.match(sources, leaving)
	f.match(targets, arriving)
	f.after("arrive", needed, arrival)
	if booting {
		f.after("boot", needed, earliest)
	}
	sent := make([]sum, len(f.Sites))
	for _, h := range hops {
		line := f.Hop(h.From, h.To)
		sent[h.From] = sent[h.From].plusAll(line.Latency+b.Largest/line.Rate, crossing[h])
		if (line.Energy+line.Cost)*b.Bytes == 0 {
			continue
		}
		payer := f.paidAs(paid, h)
		if _, known := paid[payer]; !known {
			paid[payer] = f.newNumber(fmt.Sprint("hop_", bundle, "_", h.From, "_", h.To), 1)
			f.energy = f.energy.plus(line.Energy*b.Bytes, paid[payer])
			f.cost = f.cost.plus(line.Cost*b.Bytes, paid[payer])
		}
		f.after("hop", paid[payer], crossing[h])
	}
	for _, source := range sources {
		if source.site != model.None && sent[source.site] != nil {
			f.keep(source.site, f.finish(b.Producer).plusAll(1, sent[source.site]), source.there)
		}
	}
}

// keepEnds has the VMs that a trip leaves and reaches paid for until they have done their part, if taken is 1.
// The sites of the producer and the reader, where there are such, are paid for by other constraints.
func (f *formulation) keepEnds(bundle int32, t trip, taken variable, producerSite, readerSite int32) {
	if len(t.path) == 0 {
		return
	}
	keep := func(site int32, part trip) {
		condition := sum{{1, taken}}
		f.keep(site, f.finish(f.Bundles[bundle].Producer).plus(part.seconds, taken), condition)
		if part.earliest > part.seconds {
			f.keep(site, sum{{part.earliest, taken}}, condition)
		}
	}
	if sender := t.path[0].From; sender != producerSite {
		keep(sender, f.timed(bundle, t.path[:1]))
	}
	if receiver := t.path[len(t.path)-1].To; receiver != readerSite {
		keep(receiver, t)
	}
}

// match makes the pairs at each end add up to its being there.
func (f *formulation) match(ends []end, pairs []sum) {
	for i, e := range ends {
		if e.there == nil {
			f.require("pairs", pairs[i], "=", 1)
		} else {
			f.require("pairs", pairs[i].plusAll(-1, e.there), "=", 0)
		}
	}
}
