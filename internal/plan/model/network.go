package model

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
)

// Hop is the way from one place straight to another.
type Hop struct {
	Exists bool
	// Link is set where the two have a line of their own.
	Link          bool
	Latency, Rate float64
	// Opens is when both ends are up.
	Opens float64
	// Energy and Cost are for each byte.
	Energy, Cost float64

	out, in int32 // the channels that it draws on, or None
}

// path lists the places after the source, ending at the target.
type path []int32

type network struct {
	hops []Hop
	// paths holds the sensible ways between each pair of places: for files that may enter the
	// store, then for private ones.
	paths [2][][]path
	// SendEnergy and ReturnEnergy are per-task accounting's joules for a byte that a remote task
	// is sent, and the extra for one that was made on a remote site.
	SendEnergy, ReturnEnergy float64
}

// Hop returns the hop between two places.
func (p *Problem) Hop(from, to int32) *Hop { return &p.hops[int(from)*len(p.Sites)+int(to)] }

func (p *Problem) pathsFor(b *Bundle, from, to int32) []path {
	if b.Private {
		return p.paths[1][int(from)*len(p.Sites)+int(to)]
	}
	return p.paths[0][int(from)*len(p.Sites)+int(to)]
}

func (p *Problem) addChannel(rate float64) int32 {
	if !p.Shared {
		return None
	}
	return p.addResource(rate)
}

func (p *Problem) compileNetwork() {
	n := len(p.Sites)
	p.hops = make([]Hop, n*n)
	ups := make([]int32, n)
	downs := make([]int32, n)
	for i, s := range p.Sites {
		if !s.IsFunction {
			ups[i], downs[i] = p.addChannel(s.Up), p.addChannel(s.Down)
		}
	}
	for i, a := range p.Sites {
		for j, b := range p.Sites {
			detourOnly := a.Kind == platform.VM && b.Kind == platform.VM && (!a.Direct || !b.Direct)
			p.hops[i*n+j] = Hop{
				Exists:  i != j && !a.IsFunction && !b.IsFunction && !detourOnly,
				Latency: a.Latency + b.Latency, Rate: min(a.Up, b.Down), Opens: max(a.Boot, b.Boot),
				out: ups[i], in: downs[j],
			}
		}
	}
	for _, link := range p.Platform.Links {
		a := p.SiteIndex(link.Between[0])
		b := p.SiteIndex(link.Between[1])
		for _, h := range []*Hop{p.Hop(a, b), p.Hop(b, a)} {
			h.Exists = true
			h.Link = true
			h.Rate = link.Bandwidth
			h.out = p.addChannel(link.Bandwidth)
			h.in = None
			if link.Latency != nil {
				h.Latency = *link.Latency
			}
		}
	}
	p.priceHops()
	p.paths[0] = p.findPaths(None)
	p.paths[1] = p.paths[0]
	if p.Store != None {
		p.paths[1] = p.findPaths(p.Store)
	}
}

func (p *Problem) priceHops() {
	var watts float64
	if p.Device != None {
		d := p.Sites[p.Device]
		if p.PerTask {
			p.SendEnergy = d.Power.Transfer / d.Up
			p.ReturnEnergy = d.Power.Idle / d.Down
		} else {
			watts = d.Power.Transfer - d.Power.Idle
		}
	}
	for from := range int32(len(p.Sites)) {
		for to := range int32(len(p.Sites)) {
			h := p.Hop(from, to)
			if p.Sites[from].Zone != p.Sites[to].Zone {
				h.Cost = p.Sites[from].Price.PerGBOut / platform.GB
			}
			if from == p.Device || to == p.Device {
				h.Energy = watts / h.Rate
			}
		}
	}
}

// relays are the places worth passing through. A VM with no link offers nothing that the direct
// hop, the device or the store does not.
func (p *Problem) relays(barred int32) []int32 {
	relays := []int32{p.Device, p.Store}
	for _, link := range p.Platform.Links {
		relays = append(relays, p.SiteIndex(link.Between[0]), p.SiteIndex(link.Between[1]))
	}
	slices.Sort(relays)
	return slices.DeleteFunc(slices.Compact(relays), func(site int32) bool { return site == None || site == barred })
}

// findPaths keeps, for each pair of places, the direct hop and the paths that are best for a large
// file, for a small one and for the bill. No path enters the barred place.
func (p *Problem) findPaths(barred int32) [][]path {
	n := len(p.Sites)
	paths := make([][]path, n*n)
	for i, h := range p.hops {
		if to := int32(i % n); h.Exists && to != barred {
			paths[i] = []path{{to}}
		}
	}
	relays := p.relays(barred)
	if len(relays) == 0 {
		return paths
	}
	const tie = 1e-18 // breaks ties in favour of fewer hops
	for _, length := range []func(*Hop) float64{
		func(h *Hop) float64 { return 1/h.Rate + h.Latency*1e-12 + tie },
		func(h *Hop) float64 { return h.Latency + 1/h.Rate + tie },
		func(h *Hop) float64 { return h.Cost + (1/h.Rate+h.Latency*1e-9)*1e-9 + tie*1e-6 },
	} {
		next := p.shortest(relays, barred, length)
		for i := range paths {
			from := int32(i / n)
			to := int32(i % n)
			if from == to || next[i] == None {
				continue
			}
			var way path
			for at := from; at != to; {
				at = next[int(at)*n+int(to)]
				way = append(way, at)
			}
			if !slices.ContainsFunc(paths[i], func(known path) bool { return slices.Equal(known, way) }) {
				paths[i] = append(paths[i], way)
			}
		}
	}
	return paths
}

// shortest runs Floyd–Warshall through the relays and returns each pair's first step, or None.
func (p *Problem) shortest(relays []int32, barred int32, length func(*Hop) float64) []int32 {
	n := len(p.Sites)
	distance := make([]float64, n*n)
	next := make([]int32, n*n)
	for i := range p.hops {
		distance[i] = math.Inf(1)
		next[i] = None
		if to := int32(i % n); p.hops[i].Exists && to != barred {
			distance[i] = length(&p.hops[i])
			next[i] = to
		}
	}
	for _, relay := range relays {
		via := int(relay)
		for from := range n {
			for to := range n {
				if d := distance[from*n+via] + distance[via*n+to]; d < distance[from*n+to] && from != to {
					distance[from*n+to], next[from*n+to] = d, next[from*n+via]
				}
			}
		}
	}
	return next
}
