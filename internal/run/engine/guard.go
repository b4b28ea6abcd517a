package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

const (
	// reaction is the seconds allowed for the guard to notice, and for a cancel to reach its site.
	reaction = 0.5
	// A stop command is allowed stopMargin times as long as it has taken before.
	stopMargin = 1.25
	// One that has never been timed is allowed longestUntimedStop seconds, if the budget has room:
	// half of what the plan leaves of it, and at least leastStopShare of it.
	longestUntimedStop, leastStopShare = 120, 0.05
	// Paid tasks get less time between TERM and KILL if the whole would cost more than graceShare of
	// the budget, but never less than leastGrace seconds.
	graceShare, leastGrace = 0.02, 0.1
)

// admission is whether a call may be made.
type admission uint8

const (
	admitted admission = iota
	// deferred calls fit the budget, but the reserve for stopping them does not until others have ended.
	deferred
	refused
	// calledOff is for a job that is running already. Its call is made only to cancel it.
	calledOff
)

// guard keeps in reserve what it costs to stop all paid work, and stops it when only that is left.
// It does so beside the run's loop, which may be planning or waiting.
type guard struct {
	billing *billing
	budget  float64
	// untimedStop is the seconds allowed for each VM's stop command until it has been timed.
	untimedStop map[string]float64
	// paid ends when paid work is to stop.
	paid context.Context
	cut  context.CancelFunc
}

// newGuard is given the cost of the first plan, and which sites that uses.
func newGuard(b *billing, budget, planned float64, inPlan func(site string) bool) *guard {
	g := &guard{billing: b, budget: budget, untimedStop: map[string]float64{}}
	g.paid, g.cut = context.WithCancel(context.Background())
	reserve := budget / 2
	if planned <= budget { // otherwise the plan rests on guesses
		reserve = max((budget-planned)/2, leastStopShare*budget)
	}
	rates := 0.0
	for _, r := range b.rentals {
		if r.switched && inPlan(r.name) {
			rates += r.rate
		}
	}
	for _, r := range b.rentals {
		g.untimedStop[r.name] = min(longestUntimedStop, reserve/max(rates, r.rate))
	}
	return g
}

func (g *guard) stopTakes(r *rental, u fleet.Uptime) float64 {
	if u.StopTakes > 0 {
		return stopMargin * u.StopTakes.Seconds()
	}
	return g.untimedStop[r.name]
}

// asPlanned has each call end when it is due.
func (g *guard) asPlanned() outlook {
	end := func(now float64, c *charge) float64 { return max(now, c.due) }
	return outlook{end: end, stop: g.stopTakes}
}

// cutWhenDue has each call prove late, and be stopped then.
func (g *guard) cutWhenDue() outlook {
	end := func(now float64, c *charge) float64 { return max(now, c.due) + reaction + c.stopTakes }
	return outlook{end: end, idle: reaction, stop: g.stopTakes}
}

// cutNow has everything stopped as soon as can be.
func (g *guard) cutNow() outlook {
	end := func(now float64, c *charge) float64 { return now + reaction + c.stopTakes }
	return outlook{end: end, idle: reaction, stop: g.stopTakes}
}

func (g *guard) covers(cost float64) bool { return cost <= g.budget*(1+1e-9) }

// committed is what has been spent, and what it will cost to stop the VMs that are on.
func (g *guard) committed() float64 {
	return g.billing.total(outlook{end: soFar.end, stop: g.stopTakes}, nil)
}

// left is what may be spent before all paid work has to be stopped.
func (g *guard) left() float64 { return g.budget - g.billing.total(g.cutNow(), nil) }

// admit judges a call beside those under way. owed is what must be left for later.
func (g *guard) admit(c *charge, owed float64) admission {
	b := g.billing
	switch {
	case b.isFree(c), g.covers(b.total(g.cutWhenDue(), c) + owed):
		return admitted
	case g.covers(b.total(g.asPlanned(), c)+owed) && b.anyOpen(b.accrues):
		return deferred
	}
	return refused
}

// admitRunning judges a call for a job that is running already, and so cannot be refused or deferred.
func (g *guard) admitRunning(c *charge) admission {
	if g.billing.isFree(c) || g.covers(g.billing.total(g.cutNow(), c)) {
		return admitted
	}
	return calledOff
}

// grace is the seconds between TERM and KILL for the task of a call that is about to be made.
func (g *guard) grace(c *charge) float64 {
	full := proc.TermGrace.Seconds()
	if !g.billing.accrues(c) {
		return full
	}
	after := func(seconds float64) float64 {
		end := func(now float64, c *charge) float64 { return max(now, c.start) + seconds }
		return g.billing.total(outlook{end: end, idle: seconds, stop: soFar.stop}, c)
	}
	rate := after(1) - after(0)
	if rate*full <= graceShare*g.budget {
		return full
	}
	return max(leastGrace, graceShare*g.budget/rate)
}

// watch cuts paid work in time, and then halts the VMs that are paid for. It returns after ctx ends.
func (g *guard) watch(ctx context.Context, halt func(site string)) {
	spent := func() bool {
		return g.paid.Err() != nil || g.billing.rate() > 0 && !g.covers(g.billing.total(g.cutNow(), nil))
	}
	if !await(ctx, spent) {
		return
	}
	g.cut()
	cutAt := g.billing.now()
	var halting sync.WaitGroup
	for _, r := range g.billing.rentals {
		if r.switched {
			halting.Go(func() {
				if await(ctx, func() bool { return g.mustHalt(r, cutAt) }) {
					halt(r.name)
				}
			})
		}
	}
	halting.Wait()
}

// mustHalt reports whether a VM is on, and its calls have ended or have had their time to.
func (g *guard) mustHalt(r *rental, cutAt float64) bool {
	// The rest of the reaction time goes on the two ticks, before the cut and before the halt.
	waited := g.billing.now() - cutAt - (reaction - 3*tick.Seconds())
	stopping := func(c *charge) bool { return c.uses(r.name) && !c.ended && waited < c.stopTakes }
	u := g.billing.uptime(r.name)
	return u.On && !u.Stopping && !g.billing.anyOpen(stopping)
}

// await looks at every tick whether something holds, and reports false if ctx ends first.
func await(ctx context.Context, holds func() bool) bool {
	for !holds() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(tick):
		}
	}
	return true
}

// untilCut returns a context that also ends when paid work is to stop.
func (g *guard) untilCut(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if g.paid.Err() != nil {
		cancel()
	}
	detach := context.AfterFunc(g.paid, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}
