package engine

import (
	"context"
	"sync"
	"time"
)

// farthestCutoff is some thirty years in seconds, which a time.Duration can still hold.
const farthestCutoff = 1e9

// cutoff keeps the fleet told of when paid VMs must stop at the present rate of spending, so that
// the budget holds if the run is killed. It is safe for concurrent use.
type cutoff struct {
	guard *guard
	fleet Fleet
	// vms are those that have a stop command and charge. Without a budget there are none.
	vms []string

	mu   sync.Mutex
	told time.Time
}

func (c *cutoff) update() {
	if c.vms == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	rate := c.guard.billing.rate()
	if rate == 0 {
		return
	}
	seconds := min(c.guard.left()/rate, farthestCutoff)
	at := time.Now().Add(time.Duration(seconds * float64(time.Second)))
	if at.Sub(c.told).Abs() <= tick {
		return
	}
	c.told = at
	for _, site := range c.vms {
		c.fleet.SetCutoff(site, at)
	}
}

// track updates at every tick, until ctx ends.
func (c *cutoff) track(ctx context.Context) {
	for pause(ctx, ctx, tick) == nil {
		c.update()
	}
}
