package stage

import "github.com/tierwise/tierwise/internal/run/ledger"

// listingCurrent is the fact that a listing gives the tasks that the stage has from it.
func (c *compiler) listingCurrent(listing string) *fact {
	if c.current[listing] == nil {
		c.current[listing] = &fact{holds: c.Ledger.Listings.Current(listing)}
	}
	return c.current[listing]
}

// addListings has each listing read once it lies on the device.
func (c *compiler) addListings() {
	for _, listing := range c.Graph.Workflow.Listings {
		f := c.Ledger.Listings.Listing(listing.File)
		current := c.listingCurrent(f.Name)
		if current.holds || c.Ledger.Tasks.All[f.Producer()].Status == ledger.Blocked {
			continue
		}
		s := c.add(&Step{Kind: ReadListing, Planned: c.madeAt(f), queue: c.starts, Site: c.Ledger.Device, File: f})
		s.gives = []*fact{current}
		if published := c.published[f]; published != nil {
			s.await(published)
		}
	}
}
