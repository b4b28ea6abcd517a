package model

import "math/bits"

// instant is the overlap in seconds that counts as rounding.
const instant = 1e-9

// step says how much of a resource is in use from one time until the next step.
type step struct{ from, used float64 }

// timeline is the use of one resource over time: a site's cores or memory, a supply or a channel.
// The last step is always empty and lasts for ever.
type timeline struct {
	steps    []step
	capacity float64
	// limit bounds the steps, and so the cost of a search. Past it the oldest gaps are given up.
	limit int

	// A trial saves the steps that it is about to change, at the same indexes.
	saved               []step
	savedFrom, savedLen int
}

// newTimeline has room for one step and grows with use, since most channels of a large pool carry nothing.
func newTimeline(capacity float64, limit int) timeline {
	return timeline{capacity: capacity * (1 + 1e-9), limit: limit, steps: make([]step, 1)}
}

func (l *timeline) reset() { l.steps = append(l.steps[:0], step{}) }

// find returns the step that holds time t, or the first when t is before it.
func (l *timeline) find(t float64) int {
	steps := l.steps
	hi := len(steps) - 1
	for range 4 { // most requests are near the end
		if hi == 0 || steps[hi].from <= t {
			return hi
		}
		hi--
	}
	if t < steps[1].from { // on a large graph, many are older than the steps that are kept
		return 0
	}
	lo := 0
	for lo < hi {
		if mid := int(uint(lo+hi+1) >> 1); steps[mid].from <= t {
			lo = mid
		} else {
			hi = mid - 1
		}
	}
	return lo
}

// earliest returns the first time from ready at which a claim can be met for length, and its step.
func (e *Evaluator) earliest(c claim, ready, length float64) (start float64, at int) {
	l := &e.timelines[c.resource]
	steps := l.steps
	room := l.capacity - c.amount
	at = l.find(ready)
	e.Work += int64(bits.Len(uint(len(steps) - at)))
	start = ready
	if start < steps[at].from {
		start = steps[at].from
	}
	length -= instant
	for i := at + 1; i < len(steps); i++ {
		if steps[i-1].used > room {
			start, at = steps[i].from, i
		} else if start+length <= steps[i].from {
			break
		}
	}
	return start, at
}

// take uses amount from start to end. The step at must hold start.
func (l *timeline) take(at int, start, end, amount float64) {
	if start > l.steps[at].from {
		at++
		l.insert(at, step{start, l.steps[at-1].used})
	}
	steps := l.steps
	next, before := at, 0.0
	for {
		before = steps[next].used
		steps[next].used += amount
		next++
		if next == len(steps) || steps[next].from >= end-instant {
			break
		}
	}
	switch {
	case next == len(steps) || steps[next].from > end+instant:
		l.insert(next, step{end, before})
	case steps[next].used == steps[next-1].used:
		l.remove(next)
	}
	if at > 0 && l.steps[at].used == l.steps[at-1].used {
		l.remove(at)
	}
}

// shortShift is the most steps that a loop moves faster than copy does.
const shortShift = 6

func (l *timeline) insert(at int, s step) {
	steps := append(l.steps, step{})
	if len(steps)-at > shortShift {
		copy(steps[at+1:], steps[at:])
	} else {
		for i := len(steps) - 1; i > at; i-- {
			steps[i] = steps[i-1]
		}
	}
	steps[at] = s
	l.steps = steps
}

func (l *timeline) remove(at int) {
	steps := l.steps
	if len(steps)-at > shortShift {
		copy(steps[at:], steps[at+1:])
	} else {
		for i := at + 1; i < len(steps); i++ {
			steps[i-1] = steps[i]
		}
	}
	l.steps = steps[:len(steps)-1]
}

// forget drops the oldest quarter of the steps; nothing can be placed before those that are left.
func (l *timeline) forget() {
	l.steps = l.steps[:copy(l.steps, l.steps[len(l.steps)/4:])]
}

// save keeps the steps from index at, so that restore can undo changes to them.
func (l *timeline) save(at int) {
	if l.savedLen == 0 {
		l.savedFrom = len(l.steps)
		l.savedLen = len(l.steps)
		if len(l.saved) < l.savedLen {
			l.saved = make([]step, cap(l.steps))
		}
	}
	if at < l.savedFrom {
		copy(l.saved[at:l.savedFrom], l.steps[at:l.savedFrom])
		l.savedFrom = at
	}
}

func (l *timeline) restore() {
	l.steps = l.steps[:l.savedLen]
	copy(l.steps[l.savedFrom:], l.saved[l.savedFrom:l.savedLen])
	l.savedLen = 0
}

// claim asks for an amount of a resource, which may be None.
type claim struct {
	resource int32
	amount   float64
}

// slot is a start time, with the step that holds it in each of two resources.
type slot struct {
	start    float64
	atA, atB int
}

// findSlot returns the first time from ready at which both claims can be met for length.
func (e *Evaluator) findSlot(a, b claim, ready, length float64) slot {
	s := slot{start: ready}
	if length <= instant {
		return s
	}
	for {
		if a.resource != None {
			s.start, s.atA = e.earliest(a, s.start, length)
		}
		if b.resource == None {
			return s
		}
		asked := s.start
		s.start, s.atB = e.earliest(b, asked, length)
		if s.start == asked || a.resource == None {
			return s
		}
	}
}

// takeSlot meets both claims in a slot that findSlot has just returned.
func (e *Evaluator) takeSlot(a, b claim, s slot, length float64) {
	if length <= instant || s.start+length == s.start {
		return
	}
	if a.resource != None {
		e.take(a, s.atA, s.start, s.start+length)
	}
	if b.resource != None {
		e.take(b, s.atB, s.start, s.start+length)
	}
}

func (e *Evaluator) take(c claim, at int, start, end float64) {
	l := &e.timelines[c.resource]
	if e.trying {
		if l.savedLen == 0 {
			e.touched = append(e.touched, c.resource)
		}
		l.save(at)
	}
	e.Work += takeWork + int64(len(l.steps)-at)/32
	l.take(at, start, end, c.amount)
	if len(l.steps) > l.limit {
		if e.trying {
			l.save(0)
		}
		l.forget()
	}
}
