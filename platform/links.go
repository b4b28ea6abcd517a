package platform

// Link finds the dedicated link between two sites, or returns nil.
func (p *Platform) Link(a, b string) *Link {
	for i := range p.Links {
		if between := p.Links[i].Between; between == [2]string{a, b} || between == [2]string{b, a} {
			return &p.Links[i]
		}
	}
	return nil
}

// Line gives the rate and the latency of a hop between two sites.
func (p *Platform) Line(from, to string) (rate, latency float64) {
	source := p.Site(from)
	target := p.Site(to)
	link := p.Link(from, to)
	switch {
	case link == nil:
		return min(source.Up, target.Down), source.Latency + target.Latency
	case link.Latency == nil:
		return link.Bandwidth, source.Latency + target.Latency
	}
	return link.Bandwidth, *link.Latency
}
