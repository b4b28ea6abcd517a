package model

import (
	"math"
	"slices"
)

// everywhere is the place of a supplied file on a platform with no device.
const everywhere int32 = -2

// origin is where and when a bundle first exists.
type origin struct {
	ready float64
	place int32
	// site is the producer's, or the device for a supplied bundle.
	site int32
	// lastMove starts the list of the bundle's copies, or is None.
	lastMove int32
}

// move is a bundle's hop, whose bytes flow from start to finish. One from None is a copy that was
// there from the beginning.
type move struct {
	start, finish float64
	bundle        int32
	from, to      int32
	// previous is the same bundle's move before this one, or None.
	previous int32
}

func (e *Evaluator) resetFiles() {
	e.moves = e.moves[:0]
	for _, bundle := range e.supplied {
		b := &e.Bundles[bundle]
		e.origins[bundle] = origin{place: everywhere, site: e.Device, lastMove: None}
		if b.At == nil {
			continue
		}
		e.origins[bundle].place = b.At[0]
		for _, place := range b.At[1:] {
			e.record(move{bundle: bundle, from: None, to: place})
		}
		if b.Result {
			arrival := e.deliver(bundle, b.Target, Balanced)
			e.totals.time = max(e.totals.time, arrival)
		}
	}
}

func (e *Evaluator) record(m move) {
	o := &e.origins[m.bundle]
	m.previous = o.lastMove
	o.lastMove = int32(len(e.moves))
	if len(e.moves) == cap(e.moves) { // append grows a long slice by a quarter, and leaves four times as much garbage
		e.moves = slices.Grow(e.moves, len(e.moves))
	}
	e.moves = append(e.moves, m)
}

func (e *Evaluator) dropMoves(keep int) {
	for i := len(e.moves) - 1; i >= keep; i-- {
		e.origins[e.moves[i].bundle].lastMove = e.moves[i].previous
	}
	e.moves = e.moves[:keep]
}

// Moves counts the hops made so far.
func (e *Evaluator) Moves() int { return len(e.moves) }

// Arrival returns when a bundle whose producer is placed is at a place, if it gets there.
func (e *Evaluator) Arrival(bundle, place int32) (float64, bool) {
	o := &e.origins[bundle]
	disk := e.disks[place]
	if o.place == everywhere || e.disks[o.place] == disk {
		return o.ready, true
	}
	for i := o.lastMove; i != None; i = e.moves[i].previous {
		if e.disks[e.moves[i].to] == disk {
			return e.moves[i].finish, true
		}
	}
	return 0, false
}

// deliver brings a bundle to a place unless it is there, and returns when it arrives.
func (e *Evaluator) deliver(bundle, place int32, route Route) float64 {
	if arrival, there := e.Arrival(bundle, place); there {
		return arrival
	}
	o := &e.origins[bundle]
	best := candidatePath{ready: o.ready, cost: math.Inf(1)}
	paths := e.pathsFor(&e.Bundles[bundle], o.place, place)
	if o.lastMove == None && len(paths) == 1 {
		best.way = paths[0]
	} else {
		e.comparePaths(&best, bundle, o.place, place, o.ready, route)
		for i := o.lastMove; i != None; i = e.moves[i].previous {
			e.comparePaths(&best, bundle, e.moves[i].to, place, e.moves[i].finish, route)
		}
	}
	if best.way == nil {
		e.totals.stranded++
		return o.ready
	}
	ready := best.ready
	for _, leg := range best.way {
		ready = e.send(bundle, leg.From, leg.To, ready)
	}
	return ready
}

// candidatePath is a way to deliver a bundle; the lower its cost the better.
type candidatePath struct {
	way         Path
	ready, cost float64
}

// comparePaths replaces best with any better path from one holder of a bundle.
func (e *Evaluator) comparePaths(best *candidatePath, bundle, holder, place int32, ready float64, route Route) {
	const slight = 1e-6 // lets what a route does not care for still break ties
	b := &e.Bundles[bundle]
	rates := &e.routeRates
	perSecond := rates.Time + rates.Energy*e.IdleWatts
	// A reader's VM is paid for while it waits. One that only takes a result is paid for only if a hop ends there.
	reader := None
	if !b.Result || place != b.Target {
		reader = place
		perSecond += rates.Cost * e.Sites[place].Rent
	}
	perSpent := 1.0
	if perSecond == 0 {
		perSecond = slight / (e.Reference.Time + 1)
	}
	switch route {
	case Fastest:
		perSpent = slight
	case Cheapest:
		perSecond *= slight
	}
paths:
	for _, way := range e.pathsFor(b, holder, place) {
		at := ready
		spent := 0.0
		for i, leg := range way {
			next := reader
			if i+1 < len(way) {
				// A path through another holder is that holder's own.
				if _, there := e.Arrival(bundle, leg.To); there {
					continue paths
				}
				next = way[i+1].From
			}
			h := e.Hop(leg.From, leg.To)
			flow, length := e.flow(b, h, e.whenOpen(leg.From, leg.To, at))
			start := flow.start - h.Latency
			at = flow.start + length
			spent += rates.Energy*h.Energy*b.Bytes + rates.Cost*(h.Cost*b.Bytes+e.extraRent(leg.From, start, at))
			if leg.To != next {
				spent += rates.Cost * e.extraRent(leg.To, start, at)
			}
		}
		if cost := perSecond*at + perSpent*spent; cost < best.cost {
			*best = candidatePath{way: way, ready: ready, cost: cost}
		}
	}
}

// flow finds when a bundle's bytes can cross a hop, and how long they take. Latency holds no
// bandwidth. On an ideal network the bundle's files go side by side.
func (e *Evaluator) flow(b *Bundle, h *Hop, ready float64) (slot, float64) {
	if !e.Shared {
		e.Work++
		return slot{start: ready + h.Latency}, b.Largest / h.Rate
	}
	e.Work += flowWork
	length := b.Bytes / h.Rate
	return e.findSlot(claim{h.out, h.Rate}, claim{h.in, h.Rate}, ready+h.Latency, length), length
}

// send makes one hop and returns when it ends.
func (e *Evaluator) send(bundle, from, to int32, ready float64) float64 {
	b := &e.Bundles[bundle]
	h := e.Hop(from, to)
	flow, length := e.flow(b, h, e.whenOpen(from, to, ready))
	if e.Shared {
		e.takeSlot(claim{h.out, h.Rate}, claim{h.in, h.Rate}, flow, length)
	}
	finish := flow.start + length
	e.record(move{start: flow.start, finish: finish, bundle: bundle, from: from, to: to})
	e.totals.energy += h.Energy * b.Bytes
	e.totals.cost += h.Cost * b.Bytes
	e.worked(from, flow.start-h.Latency, finish)
	e.worked(to, flow.start-h.Latency, finish)
	return finish
}
