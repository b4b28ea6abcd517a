package model

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
)

// Hop is the way from one place straight to another.
type Hop struct {
	Exists bool
	// Link is set where the two have a dedicated link.
	Link          bool
	Latency, Rate float64
	// Opens is when both ends are up.
	Opens float64
	// Energy and Cost are for each byte.
	Energy, Cost float64

	out, in int32 // the channels that it draws on, or None
}

// Channels numbers the bandwidths that the hop draws on at its two ends. Either may be None.
func (h *Hop) Channels() (out, in int32) { return h.out, h.in }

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

func (c *compiler) addChannel(rate float64) int32 {
	if !c.Shared {
		return None
	}
	return c.addCapacity(rate)
}

func (c *compiler) compileNetwork() {
	n := len(c.Sites)
	c.hops = make([]Hop, n*n)
	ups := make([]int32, n)
	downs := make([]int32, n)
	for i, s := range c.Sites {
		if s.KeepsFiles() {
			ups[i] = c.addChannel(s.Up)
			downs[i] = c.addChannel(s.Down)
		}
	}
	for i, a := range c.Sites {
		for j, b := range c.Sites {
			c.hops[i*n+j] = Hop{
				Exists:  i != j && exchangeFiles(a.Site, b.Site),
				Latency: a.Latency + b.Latency, Rate: min(a.Up, b.Down), Opens: max(a.Boot, b.Boot),
				out: ups[i], in: downs[j],
			}
		}
	}
	for _, link := range c.Platform.Links {
		a := c.SiteIndex(link.Between[0])
		b := c.SiteIndex(link.Between[1])
		for _, h := range []*Hop{c.Hop(a, b), c.Hop(b, a)} {
			h.Exists = true
			h.Link = true
			h.Rate = link.Bandwidth
			h.out = c.addChannel(link.Bandwidth)
			h.in = None
			if link.Latency != nil {
				h.Latency = *link.Latency
			}
		}
	}
	c.priceHops()
	c.paths[0] = c.findPaths(None)
	c.paths[1] = c.paths[0]
	if c.Store != None {
		c.paths[1] = c.findPaths(c.Store)
	}
}

// exchangeFiles reports whether two sites with no link can pass files straight to each other.
func exchangeFiles(a, b *platform.Site) bool {
	if a.MovesFiles() && b.MovesFiles() {
		return a.Direct && b.Direct
	}
	return a.KeepsFiles() && b.KeepsFiles()
}

func (c *compiler) priceHops() {
	var watts float64
	if c.Device != None {
		d := c.Sites[c.Device]
		if c.PerTask {
			c.SendEnergy = d.Power.Transfer / d.Up
			c.ReturnEnergy = d.Power.Idle / d.Down
		} else {
			watts = d.Power.Transfer - d.Power.Idle
		}
	}
	for from := range int32(len(c.Sites)) {
		for to := range int32(len(c.Sites)) {
			h := c.Hop(from, to)
			if c.Sites[from].Zone != c.Sites[to].Zone {
				h.Cost = c.Sites[from].Price.PerGBOut / platform.GB
			}
			if from == c.Device || to == c.Device {
				h.Energy = watts / h.Rate
			}
		}
	}
}

// relays are the places worth passing through. A VM with no link offers nothing that the direct
// hop, the device or the store does not.
func (c *compiler) relays(barred int32) []int32 {
	relays := []int32{c.Device, c.Store}
	for _, link := range c.Platform.Links {
		relays = append(relays, c.SiteIndex(link.Between[0]), c.SiteIndex(link.Between[1]))
	}
	slices.Sort(relays)
	return slices.DeleteFunc(slices.Compact(relays), func(site int32) bool { return site == None || site == barred })
}

// findPaths keeps, for each pair of places, the direct hop and the paths that are best for a large
// file, for a small one and for the bill. No path enters the barred place.
func (c *compiler) findPaths(barred int32) [][]path {
	n := len(c.Sites)
	paths := make([][]path, n*n)
	for i, h := range c.hops {
		if to := int32(i % n); h.Exists && to != barred {
			paths[i] = []path{{to}}
		}
	}
	relays := c.relays(barred)
	if len(relays) == 0 {
		return paths
	}
	const tie = 1e-18 // breaks ties in favour of fewer hops
	for _, length := range []func(*Hop) float64{
		func(h *Hop) float64 { return 1/h.Rate + h.Latency*1e-12 + tie },
		func(h *Hop) float64 { return h.Latency + 1/h.Rate + tie },
		func(h *Hop) float64 { return h.Cost + (1/h.Rate+h.Latency*1e-9)*1e-9 + tie*1e-6 },
	} {
		next := c.shortest(relays, barred, length)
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
func (c *compiler) shortest(relays []int32, barred int32, length func(*Hop) float64) []int32 {
	n := len(c.Sites)
	distance := make([]float64, n*n)
	next := make([]int32, n*n)
	for i := range c.hops {
		distance[i] = math.Inf(1)
		next[i] = None
		if to := int32(i % n); c.hops[i].Exists && to != barred {
			distance[i] = length(&c.hops[i])
			next[i] = to
		}
	}
	for _, relay := range relays {
		via := int(relay)
		for from := range n {
			for to := range n {
				if d := distance[from*n+via] + distance[via*n+to]; d < distance[from*n+to] && from != to {
					distance[from*n+to] = d
					next[from*n+to] = next[from*n+via]
				}
			}
		}
	}
	return next
}
