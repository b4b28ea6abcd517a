package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/run/engine/core"
	"github.com/tierwise/tierwise/internal/store"
)

const (
	// freshAge is longer than a job's result usually takes to arrive. Content that is younger may be the
	// output of a job whose end has not been heard, so it is not removed yet.
	freshAge = 100 * time.Millisecond
	// reachLimit and collectLimit bound the wait for a site to answer, and for it to remove files. What is
	// left only takes up room until the next run.
	reachLimit   = 5 * time.Second
	collectLimit = 30 * time.Second
)

// Remove is that of core.Orders.
func (e *executor) Remove(r core.Removal) {
	e.background.Go(func() {
		e.caller.removeNames(context.WithoutCancel(e.ctx), r.Names)
		spared, err := e.caller.fleet.Remove(e.preparing, r.Site, r.Refs, freshAge)
		if err != nil {
			return // the collection at the end of the run tries again
		}
		e.caller.noteRemoved(r.Site, slices.DeleteFunc(r.Refs, func(ref store.Ref) bool {
			return slices.Contains(spared, ref)
		}))
		if len(spared) == 0 {
			return
		}
		if err := pause.For(e.preparing, freshAge); err != nil {
			return
		}
		select {
		case e.spared <- core.Removal{Site: r.Site, Refs: spared}:
		case <-e.preparing.Done():
		}
	})
}

// collectAll makes collections on several sites at once.
func (e *executor) collectAll(collections []core.Collection) {
	var collecting sync.WaitGroup
	for _, collection := range collections {
		collecting.Go(func() { e.caller.collect(e.ctx, collection) })
	}
	collecting.Wait()
}

// collect drops its errors, since a failure only leaves files for the next run to remove.
func (c *caller) collect(ctx context.Context, collection core.Collection) {
	if collection.Reach {
		reaching, cancel := context.WithTimeout(ctx, reachLimit)
		defer cancel()
		_ = c.fleet.Start(reaching, collection.Site)
	}
	ctx, cancel := context.WithTimeout(ctx, collectLimit)
	defer cancel()
	removed, _ := c.fleet.Collect(ctx, collection.Site, collection.Live)
	c.noteRemoved(collection.Site, removed)
}

func (c *caller) noteRemoved(site string, refs []store.Ref) {
	if site == c.device {
		return // the journal has only the copies on other sites
	}
	for _, ref := range refs {
		c.journal.Copy(ref.Hash, site, false)
	}
}
