package model

import (
	"cmp"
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

type network struct {
	hops []Hop
	// disks names each site's file system, by the site on it that costs least to send from or to.
	disks []int32
	// leastPerByte is the seconds that a byte takes on the fastest hop into each file system.
	leastPerByte []float64
	paths        pathTables
	// SendEnergy and ReturnEnergy are per-task accounting's joules for a byte that a remote task
	// is sent, and the extra for one that was made on a remote site.
	SendEnergy, ReturnEnergy float64
}

// Hop returns the hop between two places.
func (p *Problem) Hop(from, to int32) *Hop { return &p.hops[int(from)*len(p.Sites)+int(to)] }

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
	c.compileDisks()
	c.findFastestHops()
	c.paths = c.findPathTables(func(Leg) bool { return true })
}

// SameFiles reports whether two places see the same files: they are one, or have one file system.
func (p *Problem) SameFiles(a, b int32) bool { return p.disks[a] == p.disks[b] }

// byUpkeep lists the sites, with those first that cost least to use for a hop: the device, and then by
// rent and by boot.
func (c *compiler) byUpkeep() []int32 {
	sites := make([]int32, len(c.Sites))
	for i := range sites {
		sites[i] = int32(i)
	}
	isRemote := func(site int32) int {
		if site == c.Device {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(sites, func(a, b int32) int {
		return cmp.Or(
			isRemote(a)-isRemote(b),
			cmp.Compare(c.Sites[a].Rent, c.Sites[b].Rent),
			cmp.Compare(c.Sites[a].Boot, c.Sites[b].Boot),
		)
	})
	return sites
}

func (c *compiler) compileDisks() {
	c.disks = make([]int32, len(c.Sites))
	byLabel := map[string]int32{}
	for _, site := range c.byUpkeep() {
		label := c.Sites[site].Filesystem
		if _, seen := byLabel[label]; !seen || label == "" {
			byLabel[label] = site
		}
		c.disks[site] = byLabel[label]
	}
}

func (c *compiler) findFastestHops() {
	c.leastPerByte = slices.Repeat([]float64{1}, len(c.Sites)) // any number will do where no hop leads
	for i, h := range c.hops {
		if h.Exists {
			disk := c.disks[i%len(c.Sites)]
			c.leastPerByte[disk] = min(c.leastPerByte[disk], 1/h.Rate)
		}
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
