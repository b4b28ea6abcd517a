package stage

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/schedule"
)

func (c *compiler) indexHops(plan *schedule.Plan) {
	for i := range plan.Transfers {
		hop := &plan.Transfers[i]
		file, _ := c.Graph.File(hop.File)
		key := c.onVolume(c.Ledger.Files.All[file], hop.To)
		if first := c.inbound[key]; first == nil || hop.Finish < first.Finish {
			c.inbound[key] = hop
		}
	}
}

func (c *compiler) fileAt(f *ledger.File, place string) *fact {
	key := c.onVolume(f, place)
	if c.at[key] == nil {
		c.at[key] = &fact{}
	}
	return c.at[key]
}

func (c *compiler) covers(f *ledger.File, place string) bool {
	return c.stage.covered[c.onVolume(f, place)]
}

func (c *compiler) delivers(s *Step, f *ledger.File, place string) {
	s.gives = append(s.gives, c.fileAt(f, place))
	c.stage.covered[c.onVolume(f, place)] = true
}

// origin returns a place that a file can always be had from. The first call for a file notes where
// it is already, or has it read where it lies.
func (c *compiler) origin(f *ledger.File) string {
	if maker := c.maker(f); maker != nil {
		return c.PlaceOf(maker.Site)
	}
	holders := c.Ledger.Sites.Holders(f)
	home := c.Ledger.Sites.HomeOf(f)
	listed := &fact{holds: true}
	if folder := c.Graph.Within(f.Name); folder != "" {
		listed = c.listingCurrent(folder)
	}
	if holders == nil || !listed.holds {
		if !c.covers(f, home) {
			c.addImport(f, home).await(listed)
		}
		return home
	}
	for _, site := range holders {
		c.stage.covered[c.onVolume(f, site)] = true
		c.fileAt(f, site).holds = true
	}
	return holders[0]
}

func (c *compiler) addImport(f *ledger.File, home string) *Step {
	s := c.add(&Step{Kind: ImportFile, Planned: beforePlan, queue: c.diskQueue(home), Site: home, File: f})
	if f.IsRemote() {
		s.await(c.siteUp(home))
	}
	c.delivers(s, f, home)
	return s
}

// bring has a file get to a place: by the plan's hops where they start from somewhere that it is,
// and otherwise straight from its origin, at the given time.
func (c *compiler) bring(f *ledger.File, place string, when Span) *fact {
	if c.covers(f, place) {
		return c.fileAt(f, place)
	}
	origin := c.origin(f)
	// way has the file systems that the file passes through, from its end backwards.
	var way []string
	for at := place; !c.covers(f, at); {
		hop := c.inbound[c.onVolume(f, at)]
		if hop == nil || slices.Contains(way, c.volumeOf(at)) {
			c.addHop(f, origin, place, when)
			return c.fileAt(f, place)
		}
		way = append(way, c.volumeOf(at))
		at = hop.From
	}
	for _, to := range slices.Backward(way) {
		hop := c.inbound[c.onVolume(f, to)]
		c.addHop(f, hop.From, hop.To, c.planned(hop.Start, hop.Finish))
	}
	return c.fileAt(f, place)
}

func (c *compiler) addHop(f *ledger.File, from, to string, planned Span) {
	way, inTransit := channelOf(c.Platform, from, to)
	if c.transferQueues[way] == nil {
		c.transferQueues[way] = newTransferQueue(inTransit)
		c.stage.queues = append(c.stage.queues, c.transferQueues[way])
	}
	s := c.add(&Step{Kind: MoveFile, Planned: planned, queue: c.transferQueues[way], From: from, Site: to, File: f})
	if f.Node != nil { // the model has no place for tools
		file, _ := c.Graph.File(f.Name)
		s.bytes = c.Graph.Files[file].Size
		s.owed = checker.HopCost(c.Platform, from, to, s.bytes)
		c.stage.owed += s.owed
	}
	s.await(c.siteUp(from))
	s.await(c.siteUp(to))
	s.await(c.fileAt(f, from))
	c.awaitPublishing(s, f, from)
	c.delivers(s, f, to)
}
