package engine

import (
	"slices"
	"sync"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/platform"
)

// charge is what one call to the fleet costs, apart from rent. Times are seconds from the run's start.
type charge struct {
	// sites are those that the call uses, and keeps rented.
	sites []string
	// The call costs fixed, and rate for each second from start.
	fixed, rate float64
	// due is when it should end, and stopTakes how long it may go on once it is cancelled.
	start, due, stopTakes float64
	// rentFrom is when rent begins for a VM without a stop command, if this is its first call.
	rentFrom float64

	// ended and end belong to billing.
	ended bool
	end   float64
}

// rental is a VM that is paid for by the clock.
type rental struct {
	name string
	// rate is the price of a second.
	rate float64
	// A VM with a stop command is billed while the fleet has it on.
	switched bool
	// used is for any other VM: from the plan that first needed it to its last work. It is nil before.
	used *span
}

// billing adds up what a run costs. It is safe for concurrent use, and is kept up by the calls
// themselves, so it stays true while the run's loop is busy.
type billing struct {
	now    func() float64
	uptime func(site string) fleet.Uptime

	mu      sync.Mutex
	settled float64
	open    map[*charge]struct{}
	rentals []*rental
}

func newBilling(p *platform.Platform, now func() float64, uptime func(string) fleet.Uptime) *billing {
	b := &billing{now: now, uptime: uptime, open: map[*charge]struct{}{}}
	for _, site := range p.Sites {
		if site.Price.PerHour > 0 && p.Accounting != platform.PerTask {
			rate := site.Price.PerHour / 3600
			b.rentals = append(b.rentals, &rental{name: site.Name, rate: rate, switched: site.Stop != ""})
		}
	}
	return b
}

// rentalsOf lists the VMs that a call keeps rented.
func (b *billing) rentalsOf(c *charge) (rentals []*rental) {
	for _, r := range b.rentals {
		if c.uses(r.name) {
			rentals = append(rentals, r)
		}
	}
	return rentals
}

func (c *charge) uses(site string) bool { return slices.Contains(c.sites, site) }

// accrues reports whether a call costs more the longer it takes.
func (b *billing) accrues(c *charge) bool { return c.rate > 0 || b.rentalsOf(c) != nil }

func (b *billing) isFree(c *charge) bool { return c.fixed == 0 && !b.accrues(c) }

// begin counts a call from now on.
func (b *billing) begin(c *charge) {
	if b.isFree(c) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open[c] = struct{}{}
	for _, r := range b.rentalsOf(c) {
		if !r.switched && r.used == nil {
			r.used = &span{c.rentFrom, c.rentFrom}
		}
	}
}

// end stops the count of a call that has returned.
func (b *billing) end(c *charge) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.ended, c.end = true, b.now()
}

// settle puts the true price of a call that has ended in place of its count.
func (b *billing) settle(c *charge, price float64, worked bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, counted := b.open[c]
	delete(b.open, c)
	b.settled += price
	for _, r := range b.rentalsOf(c) {
		if worked && counted && r.used != nil {
			r.used.finish = max(r.used.finish, c.end)
		}
	}
}

// outlook says when things are taken to end.
type outlook struct {
	// end is given the present, and a call that has not ended.
	end func(now float64, c *charge) float64
	// idle is the seconds for which a VM that is on stays so, at least.
	idle float64
	// stop is the seconds that a VM's stop command takes.
	stop func(r *rental, u fleet.Uptime) float64
}

// soFar ends everything now.
var soFar = outlook{
	end:  func(now float64, _ *charge) float64 { return now },
	stop: func(*rental, fleet.Uptime) float64 { return 0 },
}

// spent is the cost up to now.
func (b *billing) spent() float64 { return b.total(soFar, nil) }

// total is the run's cost in an outlook, with one more call unless that is nil.
func (b *billing) total(o outlook, more *charge) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, cost := b.now(), b.settled
	// lastUse is when a site's calls end, and inUse whether any has yet to.
	lastUse := map[string]float64{}
	inUse := map[string]bool{}
	add := func(c *charge) {
		end := c.end
		if !c.ended {
			end = o.end(now, c)
		}
		cost += c.fixed + c.rate*max(0, end-c.start)
		for _, site := range c.sites {
			lastUse[site] = max(lastUse[site], end)
			inUse[site] = inUse[site] || !c.ended
		}
	}
	for c := range b.open {
		add(c)
	}
	if more != nil {
		add(more)
	}
	for _, r := range b.rentals {
		switch {
		case r.switched:
			cost += r.rate * b.secondsOn(r, o, inUse[r.name], lastUse[r.name]-now)
		case r.used != nil:
			cost += r.rate * (max(r.used.finish, lastUse[r.name]) - r.used.start)
		case inUse[r.name]:
			cost += r.rate * (lastUse[r.name] - more.rentFrom)
		}
	}
	return cost
}

// secondsOn is how long a VM will have been on, if its calls go on for so many more seconds.
func (b *billing) secondsOn(r *rental, o outlook, inUse bool, more float64) float64 {
	u := b.uptime(r.name)
	seconds := u.Total.Seconds()
	stop := o.stop(r, u)
	if u.Stopping {
		seconds += max(0, stop-u.StoppingFor.Seconds())
	}
	if inUse || u.On && !u.Stopping {
		seconds += max(more, o.idle) + stop
	}
	return seconds
}

// rate is what a second costs at present.
func (b *billing) rate() (rate float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	inUse := map[string]bool{}
	for c := range b.open {
		if c.ended {
			continue
		}
		rate += c.rate
		for _, site := range c.sites {
			inUse[site] = true
		}
	}
	for _, r := range b.rentals {
		u := b.uptime(r.name)
		if inUse[r.name] || u.On && !u.Stopping {
			rate += r.rate
		}
	}
	return rate
}

// anyOpen reports whether a call that has not been settled meets a condition.
func (b *billing) anyOpen(meets func(*charge) bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.open {
		if meets(c) {
			return true
		}
	}
	return false
}
