package learn

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

const (
	// A transfer of up to tiny bytes shows latency, and one from large up shows bandwidth.
	tiny, large = 16 << 10, 128 << 10
	// clearlySlower is the share of a rate below which another is not just a poorer reading of it.
	clearlySlower = 0.7
	mostHops      = 2000
)

// An end is one direction of a site, by its index.
type end struct {
	site int
	up   bool
}

// A passage is a hop between two sites that are still described as they were.
type passage struct {
	*sample.Hop
	out, in end
}

// flow sums the bytes that moved, and the seconds for which they did.
type flow struct{ bytes, seconds float64 }

// rate is 0 if too little has moved to tell.
func (f flow) rate() float64 {
	if f.bytes < 4*large || f.seconds <= 0 {
		return 0
	}
	return f.bytes / f.seconds
}

func (m *Model) fitNetwork(hops []sample.Hop) {
	p := m.subject.Platform
	var all []passage
	for i := max(0, len(hops)-mostHops); i < len(hops); i++ {
		if from, to := m.siteIndex(hops[i].From), m.siteIndex(hops[i].To); from >= 0 && to >= 0 {
			all = append(all, passage{&hops[i], end{from, true}, end{to, false}})
		}
	}
	slices.SortStableFunc(all, func(a, b passage) int { return cmp.Compare(a.Start, b.Start) })
	m.fitLatencies(all)
	byLink := map[*platform.Link][]passage{}
	byEnd := map[end][]passage{}
	bottlenecks := map[end]bool{}
	for _, h := range all {
		if link := p.Link(h.From.Name, h.To.Name); link != nil {
			byLink[link] = append(byLink[link], h)
		} else {
			byEnd[h.out], byEnd[h.in], bottlenecks[m.bottleneck(h)] = append(byEnd[h.out], h), append(byEnd[h.in], h), true
		}
	}
	for i := range p.Links {
		link := &p.Links[i]
		if all, _ := m.spells(byLink[link], func(h passage) end { return h.in }); best(all) > 0 {
			m.links = append(m.links, schedule.LinkEstimate{Between: link.Between, Bandwidth: best(all)})
		}
	}
	m.fitRates(byEnd, bottlenecks)
}

// fitLatencies puts what a tiny file takes to or from the device down to the other site.
func (m *Model) fitLatencies(all []passage) {
	sites := m.subject.Platform.Sites
	seconds := make([][]float64, len(sites))
	for _, h := range all {
		near, far := h.out.site, h.in.site
		if sites[far].Kind == platform.Device {
			near, far = far, near
		}
		if h.Bytes <= tiny && sites[near].Kind == platform.Device {
			seconds[far] = append(seconds[far], max(0, h.Finish-h.Start-sites[near].Latency))
		}
	}
	for i := range sites {
		if seconds[i] != nil {
			m.sites[i].Latency = new(lowerMedian(seconds[i]))
		}
	}
}

func (m *Model) latency(site int) float64 {
	return *cmp.Or(m.sites[site].Latency, &m.subject.Platform.Sites[site].Latency)
}

func (m *Model) statedRate(e end) float64 {
	if e.up {
		return m.subject.Platform.Sites[e.site].Up
	}
	return m.subject.Platform.Sites[e.site].Down
}

// bottleneck is the end that the platform makes the slower; of equals, the device's.
func (m *Model) bottleneck(h passage) end {
	if out, in := m.statedRate(h.out), m.statedRate(h.in); in < out || in == out && m.subject.Platform.Sites[h.in.site].Kind == platform.Device {
		return h.in
	}
	return h.out
}

// several stands for the far end of a spell in which files moved to or from more than one.
var several = end{site: -1}

// spells joins hops that overlap, since they shared the line, and lists the spells by far end.
func (m *Model) spells(hops []passage, farOf func(passage) end) (all []flow, byFar map[end][]flow) {
	byFar = map[end][]flow{}
	for i := 0; i < len(hops); {
		first := hops[i]
		far := farOf(first)
		finish := first.Finish
		bytes := 0.0
		count := 0.0
		for ; i < len(hops) && hops[i].Start <= finish; i++ {
			finish = max(finish, hops[i].Finish)
			bytes = bytes + hops[i].Bytes
			count = count + 1
			if farOf(hops[i]) != far && hops[i].Bytes >= large {
				far = several
			}
		}
		if seconds := finish - first.Start; bytes/count >= large {
			f := flow{bytes, max(seconds/2, seconds-m.latency(first.out.site)-m.latency(first.in.site))}
			all = append(all, f)
			byFar[far] = append(byFar[far], f)
		}
	}
	return all, byFar
}

// best is the rate of the faster half of some spells, by bytes: the others were held up by
// something else. It is 0 if they tell nothing.
func best(spells []flow) float64 {
	var whole, faster flow
	for _, f := range spells {
		whole.bytes += f.bytes
	}
	for _, f := range slices.SortedStableFunc(slices.Values(spells), func(a, b flow) int { return cmp.Compare(a.seconds/a.bytes, b.seconds/b.bytes) }) {
		if faster.bytes < whole.bytes/2 || faster.rate() == 0 {
			faster = flow{faster.bytes + f.bytes, faster.seconds + f.seconds}
		}
	}
	return faster.rate()
}

// fitRates gives an end the best rate seen through it, if it held transfers back or beat its stated rate.
func (m *Model) fitRates(byEnd map[end][]passage, blamed map[end]bool) {
	seen := map[end]float64{}
	outrun := map[end]bool{}
	for near, hops := range byEnd {
		all, byFar := m.spells(hops, func(h passage) end {
			if h.out == near {
				return h.in
			}
			return h.out
		})
		seen[near] = best(all)
		for _, spells := range byFar {
			seen[near] = max(seen[near], best(spells))
		}
		// A far end that had this one to itself, and did not keep up, is the slower whatever is stated.
		for far, spells := range byFar {
			outrun[far] = outrun[far] || best(spells) > 0 && best(spells) < clearlySlower*seen[near]
		}
	}
	for near, rate := range seen {
		if rate > 0 && (blamed[near] || outrun[near] || rate > m.statedRate(near)) {
			m.setRate(near, rate)
		}
	}
}

func (m *Model) setRate(e end, rate float64) {
	if e.up {
		m.sites[e.site].Up = &rate
	} else {
		m.sites[e.site].Down = &rate
	}
}

func (m *Model) rate(e end) float64 {
	learned := m.sites[e.site].Down
	if e.up {
		learned = m.sites[e.site].Up
	}
	return *cmp.Or(learned, new(m.statedRate(e)))
}

// fitStaging learns how a function's calls fetch from the store and write to it. It returns the
// seconds that the model then gives a sample for both.
func (m *Model) fitStaging(site int, samples []*sample.Task) func(*sample.Task) float64 {
	store := slices.IndexFunc(m.subject.Platform.Sites, func(s platform.Site) bool { return s.Kind == platform.Store })
	var brief []float64
	var fetches, writes []regress.Point
	for _, s := range samples {
		if s.Staging > 0 {
			fetches, writes = append(fetches, regress.Point{X: s.InputBytes, Y: s.Staging}), append(writes, regress.Point{X: s.Written(), Y: s.Storing})
		}
	}
	for _, p := range slices.Concat(fetches, writes) {
		if 0 < p.X && p.X <= tiny {
			brief = append(brief, p.Y)
		}
	}
	if brief != nil {
		m.sites[site].Latency = new(regress.Median(brief))
	}
	way := func(own, stores end, points []regress.Point) func(bytes float64) float64 {
		var f flow
		for _, p := range points {
			if p.X >= large {
				f = flow{f.bytes + p.X, f.seconds + max(p.Y/2, p.Y-m.latency(site))}
			}
		}
		if f.rate() > 0 {
			m.setRate(own, f.rate())
			if f.rate() > m.rate(stores) {
				m.setRate(stores, f.rate())
			}
		}
		return func(bytes float64) float64 {
			return min(bytes, 1)*m.latency(site) + bytes/min(m.rate(own), m.rate(stores))
		}
	}
	fetch := way(end{site, false}, end{store, true}, fetches)
	write := way(end{site, true}, end{store, false}, writes)
	return func(s *sample.Task) float64 { return fetch(s.InputBytes) + write(s.Written()) }
}
