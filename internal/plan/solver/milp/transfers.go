package milp

import (
	"fmt"
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// trip is a bundle's path to a place on an ideal network.
type trip struct {
	path []int32
	// seconds is how long it takes, and earliest when it can end, given the VMs' boot.
	seconds, earliest float64
}

// trip finds a bundle's path from the site that makes it, or from its best holder for model.None.
func (l *layout) trip(bundle, from, place int32) (t trip, possible bool) {
	b := &l.Bundles[bundle]
	sources := b.At
	if from != model.None {
		sources = []int32{l.Sites[from].Place}
	} else if sources == nil {
		sources = []int32{place}
	}
	least := math.Inf(1)
	for _, source := range sources {
		if path := l.BestPath(bundle, source, place); path != nil && l.PathCost(bundle, path) < least {
			t.path, least = path, l.PathCost(bundle, path)
		}
	}
	for i := 1; i < len(t.path); i++ {
		h := l.Hop(t.path[i-1], t.path[i])
		seconds := h.Latency + b.Largest/h.Rate
		t.seconds += seconds
		t.earliest = max(t.earliest, h.Opens) + seconds
	}
	return t, t.path != nil
}

type hop struct{ from, to int32 }

// deliver brings a bundle to each of its readers, and if it is a result, to the device. A hop that
// serves several of them is paid for once.
func (f *formulation) deliver(bundle int32) {
	paid := map[hop]variable{}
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
func (f *formulation) deliverTo(bundle, reader int32, needed variable, paid map[hop]variable) {
	b := &f.Bundles[bundle]
	sources := f.ends(b.Producer, model.None)
	targets := f.ends(reader, f.Device)
	leaving := make([]sum, len(sources))
	arriving := make([]sum, len(targets))
	arrival := f.finish(b.Producer)
	var earliest sum
	var hops []hop
	crossing := map[hop]sum{}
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
			for k := 1; k < len(t.path); k++ {
				h := hop{t.path[k-1], t.path[k]}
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
		line := f.Hop(h.from, h.to)
		sent[h.from] = sent[h.from].plusAll(line.Latency+b.Largest/line.Rate, crossing[h])
		if (line.Energy+line.Cost)*b.Bytes == 0 {
			continue
		}
		if _, known := paid[h]; !known {
			paid[h] = f.newNumber(fmt.Sprint("hop_", bundle, "_", h.from, "_", h.to), 1)
			f.energy = f.energy.plus(line.Energy*b.Bytes, paid[h])
			f.cost = f.cost.plus(line.Cost*b.Bytes, paid[h])
		}
		f.after("hop", paid[h], crossing[h])
	}
	for _, source := range sources {
		if source.site != model.None && sent[source.site] != nil {
			f.keep(source.site, f.finish(b.Producer).plusAll(1, sent[source.site]), source.there)
		}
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
