package model

import "slices"

// instance is one of a function's instances, and the time from which it is idle.
type instance struct {
	idle float64
	id   int32
}

// pool holds the instances that a function has started, in rising order of idle time.
type pool struct {
	instances []instance
	started   int32
}

// call is a choice of instance for one task.
type call struct {
	start float64
	cold  bool
	// index is into the pool's instances, or -1 for a new one.
	index int
}

// firstBusy returns the index of the first instance that is still busy at time t.
func (p *pool) firstBusy(t float64) int {
	lo, hi := 0, len(p.instances)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); p.instances[mid].idle <= t {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// firstFree is a time before which no call can start.
func (p *pool) firstFree(s *Site) float64 {
	if int(p.started) < s.Concurrency || len(p.instances) == 0 {
		return 0
	}
	return p.instances[0].idle
}

// choose picks the instance on which a call that is ready at the given time ends soonest.
func (p *pool) choose(s *Site, ready float64) call {
	busy := p.firstBusy(ready)
	keepsWarm := s.KeepWarm > 0
	canGrow := int(p.started) < s.Concurrency
	if keepsWarm && busy > 0 && ready <= p.instances[busy-1].idle+s.KeepWarm {
		return call{start: ready, index: busy - 1}
	}
	if busy < len(p.instances) {
		idle := p.instances[busy].idle
		if keepsWarm && idle <= ready+s.ColdStart || busy == 0 && !canGrow {
			return call{start: idle, cold: !keepsWarm, index: busy}
		}
	}
	if canGrow {
		return call{start: ready, cold: true, index: -1}
	}
	return call{start: ready, cold: true, index: busy - 1}
}

// occupy makes a call that ends at finish, and returns its instance's id. An instance that can
// never be wanted again is not kept.
func (p *pool) occupy(c call, finish float64, keep bool) int32 {
	if c.index < 0 {
		p.started++
		if keep {
			p.instances = slices.Insert(p.instances, p.firstBusy(finish), instance{finish, p.started - 1})
		}
		return p.started - 1
	}
	id := p.instances[c.index].id
	to := p.firstBusy(finish) - 1
	copy(p.instances[c.index:to], p.instances[c.index+1:])
	p.instances[to] = instance{finish, id}
	return id
}
