package stage

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
)

const (
	// smallFile is the bytes up to which a hop is mostly round trips on any network.
	smallFile = 256 << 10
	// maxWidth bounds a lane's small hops, and apart from them its large ones.
	maxWidth = 32
	// spareWidth is how many large hops may join a lane that is full of ones planned for later.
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

// lane starts the hops of one channel in planned order, each as soon as its file is there.
//
// Large files go as many at once as the plan has, so that the one needed first is not slowed by the
// rest. Small files, by their true size, go beside them and many at once, to share round trips.
type lane struct {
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

func newLane(inTransit float64) *lane {
	return &lane{smallUpTo: max(smallFile, inTransit), small: pool{width: maxWidth}}
}

func (l *lane) expect(s *Step) {
	if s.bytes > l.smallUpTo && s.Planned.Length() > 0 {
		l.order = append(l.order, s)
	}
}

// fitToPlan sets the width to the most large hops that the plan has at once.
func (l *lane) fitToPlan() {
	l.width = 1
	var before []*Step
	for _, s := range l.order {
		before = slices.DeleteFunc(before, func(b *Step) bool { return b.Planned.Finish <= s.Planned.Start })
		beside := 1
		for _, b := range before {
			if !overlapsSlightly(b, s) {
				beside++
			}
		}
		l.width = max(l.width, beside)
		if l.width >= maxWidth {
			l.width = maxWidth
			return
		}
		before = append(before, s)
	}
}

func overlapsSlightly(first, next *Step) bool {
	overlap := first.Planned.Finish - next.Planned.Start
	return overlap > 0 && overlap <= slightOverlap*next.Planned.Length()
}

func (l *lane) isSmall(s *Step) bool {
	return s.File.Content == nil || float64(s.File.Content.Size) <= l.smallUpTo
}

func (l *lane) push(s *Step) {
	if l.isSmall(s) {
		l.small.push(s)
	} else {
		l.ready.add(s)
	}
}

func (l *lane) next(at moment) *Step {
	if s := l.small.next(at); s != nil {
		return s
	}
	if len(l.ready) == 0 || len(l.moving) >= l.width+spareWidth {
		return nil
	}
	// A hop that went early on an idle lane does not hold back one planned before it.
	earlier := 0
	for _, s := range l.moving {
		if s.rank < l.ready[0].rank && !handsOver(s, l.ready[0], at) {
			earlier++
		}
	}
	if earlier >= l.width {
		return nil
	}
	yields := l.yieldsToEarlier(l.ready[0], earlier, at)
	if yields {
		return nil
	}
	s := l.ready.take()
	l.moving = append(l.moving, s)
	return s
}

// handsOver reports whether a hop has reached the end that the plan lets the next one overlap.
func handsOver(moving, next *Step, at moment) bool {
	return overlapsSlightly(moving, next) &&
		at.now+Tick >= moving.Began+next.Planned.Start-moving.Planned.Start
}

// yieldsToEarlier keeps a hop from taking the room of an earlier one that is about to be ready, since the two
// would share the line and the one that is needed first would come late.
func (l *lane) yieldsToEarlier(s *Step, earlier int, at moment) bool {
	for len(l.order) > 0 && l.order[0].state != pending {
		l.order = l.order[1:]
	}
	if len(l.order) == 0 || l.order[0].rank >= s.rank {
		return false
	}
	first := l.order[0]
	roomForBoth := earlier+1 < l.width
	endsBeforeFirst := first.Planned.Start >= at.reached+s.Planned.Length()
	if roomForBoth || endsBeforeFirst {
		return false
	}
	if l.held != first {
		l.held, l.heldSince = first, at.now
	}
	patience := patienceShare * s.Planned.Length()
	return at.now-l.heldSince < patience || at.reached < min(s.Planned.Start, first.Planned.Start+patience)
}

func (l *lane) release(s *Step) {
	if i := slices.Index(l.moving, s); i >= 0 {
		l.moving = slices.Delete(l.moving, i, i+1)
	} else {
		l.small.release(s)
	}
}
