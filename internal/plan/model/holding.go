package model

// noClaim fills the place of a second claim.
var noClaim = claim{resource: None}

// contends reports whether a task may have to wait for a supply.
func (e *Evaluator) contends(task int32) bool { return e.Supplies != nil && e.needs[task] != nil }

// awaitSupplies returns start if a task's supplies are all free from then for length. Otherwise it returns a later
// time, before which they are not.
func (e *Evaluator) awaitSupplies(task, site int32, start, length float64) float64 {
	for supply, amount := range e.Holdings(task, site) {
		start = e.findSlot(claim{e.Supplies[supply].timeline, amount}, noClaim, start, length).start
	}
	return start
}

// takeSupplies takes what awaitSupplies has just found free.
func (e *Evaluator) takeSupplies(task, site int32, start, length float64) {
	if e.trying {
		return
	}
	for supply, amount := range e.Holdings(task, site) {
		c := claim{e.Supplies[supply].timeline, amount}
		e.takeSlot(c, noClaim, e.findSlot(c, noClaim, start, length), length)
	}
}

// slotWithSupplies puts off a slot until the task's supplies are free in it too, and takes those.
func (e *Evaluator) slotWithSupplies(task int32, o *Option, cores, memory claim, at slot) slot {
	for {
		free := e.awaitSupplies(task, o.Site, at.start, o.Seconds)
		if free == at.start {
			e.takeSupplies(task, o.Site, at.start, o.Seconds)
			return at
		}
		at = e.findSlot(cores, memory, free, o.Seconds)
	}
}

// callWithSupplies does the same for a call, which holds its supplies during a cold start too.
func (e *Evaluator) callWithSupplies(task int32, o *Option, c call) call {
	s := &e.Sites[o.Site]
	for {
		length := o.Seconds
		if c.cold {
			length += s.ColdStart
		}
		free := e.awaitSupplies(task, o.Site, c.start, length)
		if free == c.start {
			e.takeSupplies(task, o.Site, c.start, length)
			return c
		}
		c = e.pools[o.Site].choose(s, free)
	}
}

// widenSupplies lets each supply's timeline keep steps for all the tasks that could hold it at once. One that all
// sites draw on may have many more of those than any site has cores.
func (e *Evaluator) widenSupplies() {
	for i := range e.Supplies {
		s := &e.Supplies[i]
		atOnce := int(min(s.width(), float64(s.demand.holders)))
		limit := max(e.timelines[s.timeline].limit, gapMemory(e.Tasks())+4*atOnce)
		e.timelines[s.timeline] = newTimeline(s.Capacity, limit)
	}
}
