package engine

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

	width   int
	planned []span
	ready   stepHeap
	moving  []*step
}

func newLane(inTransit float64) *lane {
	return &lane{smallUpTo: max(smallFile, inTransit), small: pool{width: maxWidth}}
}

func (l *lane) expect(s *step) {
	if s.bytes > l.smallUpTo && s.planned.length() > 0 {
		l.planned = append(l.planned, s.planned)
	}
}

// fitToPlan sets the width to the most large hops that the plan has at once.
func (l *lane) fitToPlan() {
	const rounding = 1e-6
	var starts, finishes []float64
	for _, hop := range l.planned {
		starts, finishes = append(starts, hop.start), append(finishes, hop.finish)
	}
	slices.Sort(starts)
	slices.Sort(finishes)
	l.width, l.planned = 1, nil
	ended := 0
	for i, start := range starts {
		for ended < i && finishes[ended] <= start+rounding {
			ended++
		}
		l.width = min(max(l.width, i+1-ended), maxWidth)
	}
}

func (l *lane) isSmall(s *step) bool {
	return s.file.Content == nil || float64(s.file.Content.Size) <= l.smallUpTo
}

func (l *lane) push(s *step) {
	if l.isSmall(s) {
		l.small.push(s)
	} else {
		l.ready.add(s)
	}
}

func (l *lane) next(at moment) *step {
	if s := l.small.next(at); s != nil {
		return s
	}
	if len(l.ready) == 0 || len(l.moving) >= l.width+spareWidth {
		return nil
	}
	// A hop that went early on an idle lane does not hold back one planned before it.
	earlier := 0
	for _, s := range l.moving {
		if s.rank < l.ready[0].rank {
			earlier++
		}
	}
	if earlier >= l.width {
		return nil
	}
	s := l.ready.take()
	l.moving = append(l.moving, s)
	return s
}

func (l *lane) release(s *step) {
	if i := slices.Index(l.moving, s); i >= 0 {
		l.moving = slices.Delete(l.moving, i, i+1)
	} else {
		l.small.release(s)
	}
}
