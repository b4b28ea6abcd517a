package engine

import (
	"context"
	"slices"

	"github.com/tierwise/tierwise/internal/run/ledger"
)

// gate is the fact that a listing gives the tasks that the stage has from it.
func (c *compiler) gate(listing string) *fact {
	if c.gates[listing] == nil {
		c.gates[listing] = &fact{holds: c.ledger.Current(listing)}
	}
	return c.gates[listing]
}

// listedAt is when a listing is planned to be made. Work waits for it, so it cannot come last.
func (c *compiler) listedAt(f *ledger.File) (_ span, isListing bool) {
	if !c.graph.IsListing(f.Name) {
		return afterPlan, false
	}
	if maker := c.tasks[f.Producer()]; maker != nil {
		return span{maker.planned.finish, maker.planned.finish}, true
	}
	return beforePlan, true
}

// addListings has each listing read once it lies on the device.
func (c *compiler) addListings() {
	for _, listing := range c.graph.Workflow.Listings {
		f := c.ledger.Listing(listing.File)
		if c.gate(f.Name).holds || c.ledger.Tasks[f.Producer()].Status == ledger.Blocked {
			continue
		}
		when, _ := c.listedAt(f)
		s := c.add(&step{kind: readListing, planned: when, queue: c.starts, site: c.ledger.Device, file: f, gives: []*fact{c.gate(f.Name)}})
		if published := c.published[f]; published != nil {
			s.await(published)
		}
	}
}

// judgeListing lets the stage go on if it foresaw the listing, and calls for a new plan once there
// are other tasks to plan.
func (f *follower) judgeListing(s *step) verdict {
	if s.stage != f.stage {
		return verdict{}
	}
	if f.ledger.Unread() != nil {
		f.upsetNow()
	}
	return verdict{done: f.ledger.Current(s.file.Name)}
}

// mayGrow waits for the tasks that an unread listing gave in its former state, as they may vanish.
func (f *follower) mayGrow() bool {
	unread := f.ledger.Unread()
	return unread == nil || !slices.ContainsFunc(f.running(), func(s *step) bool {
		return slices.ContainsFunc(f.taskOf(s).ListedBy, func(name string) bool { return slices.Contains(unread, name) })
	})
}

// grow expands the workflow from the listings that have been made, and follows its tasks to their new indexes.
func (f *follower) grow(ctx context.Context) error {
	l := f.ledger
	before := l.Graph
	err := l.Grow(ctx)
	if l.Graph == before {
		return err
	}
	histories := make([]history, len(l.Tasks))
	steps := make([]*step, len(l.Tasks))
	for i := range before.Workflow.Tasks {
		if task, stays := l.Graph.Task(before.Workflow.Tasks[i].ID); stays {
			histories[task], steps[task] = f.histories[i], f.stage.tasks[i]
		}
	}
	for _, s := range f.running() {
		s.task, _ = l.Graph.Task(before.Workflow.Tasks[s.task].ID)
	}
	f.graph = l.Graph
	f.histories = histories
	f.stage.tasks = steps
	f.recall()
	return err
}
