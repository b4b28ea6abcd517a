package stage

import "github.com/tierwise/tierwise/internal/run/ledger"

// listingCurrent is the fact that a listing gives the tasks that the stage has from it.
func (c *compiler) listingCurrent(listing string) *fact {
	if c.current[listing] == nil {
		c.current[listing] = &fact{holds: c.Ledger.Listings.Current(listing)}
	}
	return c.current[listing]
}

// listedAt is when a listing is planned to be made. Work waits for it, so it cannot come last.
func (c *compiler) listedAt(f *ledger.File) (_ Span, isListing bool) {
	if !c.Graph.IsListing(f.Name) {
		return afterPlan, false
	}
	if maker := c.maker(f); maker != nil {
		return Span{maker.Planned.Finish, maker.Planned.Finish}, true
	}
	return beforePlan, true
}

// addListings has each listing read once it lies on the device.
func (c *compiler) addListings() {
	for _, listing := range c.Graph.Workflow.Listings {
		f := c.Ledger.Listings.Listing(listing.File)
		current := c.listingCurrent(f.Name)
		if current.holds || c.Ledger.Tasks.All[f.Producer()].Status == ledger.Blocked {
			continue
		}
		when, _ := c.listedAt(f)
		s := c.add(&Step{Kind: ReadListing, Planned: when, queue: c.starts, Site: c.Ledger.Device, File: f})
		s.gives = []*fact{current}
		if published := c.published[f]; published != nil {
			s.await(published)
		}
	}
}
