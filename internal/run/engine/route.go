package engine

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/workflow"
)

func (c *compiler) fileAt(f *ledger.File, place string) *fact {
	key := fileAt{f, place}
	if c.at[key] == nil {
		c.at[key] = &fact{}
	}
	return c.at[key]
}

func (c *compiler) delivers(s *step, f *ledger.File, place string) {
	s.gives = append(s.gives, c.fileAt(f, place))
	c.covered[fileAt{f, place}] = true
}

// origin returns a place that a file can always be had from. The first call for a file notes where
// it is already, or has the device read it.
func (c *compiler) origin(f *ledger.File) string {
	if task := f.Producer(); task != workflow.None && c.tasks[task] != nil {
		return c.placeOf(c.tasks[task].site)
	}
	holders := c.ledger.Holders(f)
	device := c.ledger.Device
	listed := &fact{holds: true}
	if folder := c.graph.Within(f.Name); folder != "" {
		listed = c.gate(folder)
	}
	if holders == nil || !listed.holds {
		if !c.covered[fileAt{f, device}] {
			s := c.add(&step{kind: importFile, planned: beforePlan, queue: c.imports, site: device, file: f})
			s.await(listed)
			c.delivers(s, f, device)
		}
		return device
	}
	for _, site := range holders {
		c.covered[fileAt{f, site}], c.fileAt(f, site).holds = true, true
	}
	return holders[0]
}

// bring has a file get to a place: by the plan's hops where they start from somewhere that it is,
// and otherwise straight from its origin, at the given time.
func (c *compiler) bring(f *ledger.File, place string, when span) *fact {
	if c.covered[fileAt{f, place}] {
		return c.fileAt(f, place)
	}
	origin := c.origin(f)
	var way []string
	for at := place; !c.covered[fileAt{f, at}]; {
		hop := c.inbound[fileAt{f, at}]
		if hop == nil || slices.Contains(way, at) {
			c.addHop(f, origin, place, when)
			return c.fileAt(f, place)
		}
		way = append(way, at)
		at = hop.From
	}
	for _, to := range slices.Backward(way) {
		hop := c.inbound[fileAt{f, to}]
		c.addHop(f, hop.From, to, span{c.begins + hop.Start, c.begins + hop.Finish})
	}
	return c.fileAt(f, place)
}

func (c *compiler) addHop(f *ledger.File, from, to string, planned span) {
	way, inTransit := channelOf(c.platform, from, to)
	if c.lanes[way] == nil {
		c.lanes[way] = newLane(inTransit)
		c.queues = append(c.queues, c.lanes[way])
	}
	s := c.add(&step{kind: moveFile, planned: planned, queue: c.lanes[way], from: from, site: to, file: f})
	if file, _ := c.graph.File(f.Name); f.Node != nil {
		s.bytes = c.graph.Files[file].Size
		s.owed = checker.HopCost(c.platform, from, to, s.bytes)
		c.owed += s.owed
	}
	s.await(c.siteUp(from))
	s.await(c.siteUp(to))
	s.await(c.fileAt(f, from))
	c.delivers(s, f, to)
}
