package stage

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
)

const (
	// smallFile is the bytes up to which a hop is mostly round trips on any network.
	smallFile = 256 << 10
	// maxWidth bounds a queue's small hops, and apart from them its large ones.
	maxWidth = 32
	// spareWidth is how many large hops may join a queue that is full of ones planned for later.
	spareWidth = 2
	// slightOverlap is the share of a hop that may lie beside the last in a plan, as its latency
	// does, without the two counting as at once.
	slightOverlap = 0.1
	// patienceShare is the share of its own length for which a hop waits for an earlier one that is late.
	patienceShare = 0.25
)

// channel is what limits a hop: a site's way out, its way in, or with both set, a line between two.
type channel struct{ from, to string }

// channelOf returns a hop's channel, and the bytes that it could carry during its own latency.
func channelOf(p *platform.Platform, from, to string) (channel, float64) {
	way := channel{from, to}
	rate, latency := p.Line(from, to)
	switch {
	case p.Link(from, to) != nil, math.IsInf(rate, 1):
	case rate == p.Site(from).Up:
		way.to = ""
	default:
		way.from = ""
	}
	if math.IsInf(rate, 1) {
		return way, 0
	}
	return way, rate * latency
}

// transferQueue starts the hops of one channel in planned order, each as soon as its file is there.
//
// Large files go as many at once as the plan has, so that the one needed first is not slowed by the
// rest. Small files, by their true size, go beside them and many at once, to share round trips.
type transferQueue struct {
	smallUpTo float64
	small     pool

	width int
	// order has the hops that were planned as large and have not started, by rank.
	order []*Step
	// held is the first of those, if a later one has been kept waiting for it since heldSince.
	held      *Step
	heldSince float64
	ready     stepHeap
	moving    []*Step
}

func newTransferQueue(inTransit float64) *transferQueue {
	return &transferQueue{smallUpTo: max(smallFile, inTransit), small: pool{width: maxWidth}}
}

func (q *transferQueue) expect(s *Step) {
	if s.bytes > q.smallUpTo && s.Planned.Length() > 0 {
		q.order = append(q.order, s)
	}
}

// fitToPlan sets the width to the most large hops that the plan has at once.
func (q *transferQueue) fitToPlan() {
	q.width = 1
	var before []*Step
	for _, s := range q.order {
		before = slices.DeleteFunc(before, func(b *Step) bool { return b.Planned.Finish <= s.Planned.Start })
		beside := 1
		for _, b := range before {
			if !overlapsSlightly(b, s) {
				beside++
			}
		}
		q.width = max(q.width, beside)
		if q.width >= maxWidth {
			q.width = maxWidth
			return
		}
		before = append(before, s)
	}
}

func overlapsSlightly(first, next *Step) bool {
	overlap := first.Planned.Finish - next.Planned.Start
	return overlap > 0 && overlap <= slightOverlap*next.Planned.Length()
}

func (q *transferQueue) isSmall(s *Step) bool {
	return s.File.Content == nil || float64(s.File.Content.Size) <= q.smallUpTo
}

func (q *transferQueue) push(s *Step) {
	if q.isSmall(s) {
		q.small.push(s)
	} else {
		q.ready.add(s)
	}
}

func (q *transferQueue) next(at moment) *Step {
	if s := q.small.next(at); s != nil {
		return s
	}
	if len(q.ready) == 0 || len(q.moving) >= q.width+spareWidth {
		return nil
	}
	// A hop that went early on an idle queue does not hold back one planned before it.
	earlier := 0
	for _, s := range q.moving {
		if s.rank < q.ready[0].rank && !handsOver(s, q.ready[0], at) {
			earlier++
		}
	}
	if earlier >= q.width {
		return nil
	}
	yields := q.yieldsToEarlier(q.ready[0], earlier, at)
	if yields {
		return nil
	}
	s := q.ready.take()
	q.moving = append(q.moving, s)
	return s
}

// handsOver reports whether a hop has reached the end that the plan lets the next one overlap.
func handsOver(moving, next *Step, at moment) bool {
	return overlapsSlightly(moving, next) &&
		at.now+Tick >= moving.Began+next.Planned.Start-moving.Planned.Start
}

// yieldsToEarlier keeps a hop from taking the room of an earlier one that is about to be ready, since the two
// would share the line and the one that is needed first would come late.
func (q *transferQueue) yieldsToEarlier(s *Step, earlier int, at moment) bool {
	for len(q.order) > 0 && q.order[0].state != pending {
		q.order = q.order[1:]
	}
	if len(q.order) == 0 || q.order[0].rank >= s.rank {
		return false
	}
	first := q.order[0]
	roomForBoth := earlier+1 < q.width
	endsBeforeFirst := first.Planned.Start >= at.reached+s.Planned.Length()
	if roomForBoth || endsBeforeFirst {
		return false
	}
	if q.held != first {
		q.held, q.heldSince = first, at.now
	}
	patience := patienceShare * s.Planned.Length()
	return at.now-q.heldSince < patience || at.reached < min(s.Planned.Start, first.Planned.Start+patience)
}

func (q *transferQueue) release(s *Step) {
	if i := slices.Index(q.moving, s); i >= 0 {
		q.moving = slices.Delete(q.moving, i, i+1)
	} else {
		q.small.release(s)
	}
}
