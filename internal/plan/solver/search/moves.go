package search

import (
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

const moveCount = 17

// moves are the edits that a chain tries. Each works around a pivot task, and may do nothing.
var moves = [moveCount]struct {
	name string
	make func(c *chain, task int32)
}{
	{"option", (*chain).changeOption},
	{"join", (*chain).joinNeighbour},
	{"swap", (*chain).swapSites},
	{"shift", (*chain).shiftTask},
	{"option and shift", (*chain).changeAndShift},
	{"route", (*chain).changeRoute},
	{"chain", (*chain).moveChain},
	{"swap chains", (*chain).swapChains},
	{"cluster", (*chain).moveCluster},
	{"kind", (*chain).moveKind},
	{"exchange sites", (*chain).exchangeSites},
	{"close site", (*chain).closeSite},
	{"open site", (*chain).openSite},
	{"window", (*chain).refillWindow},
	{"option and refill", (*chain).changeAndRefill},
	{"shift and refill", (*chain).shiftAndRefill},
	{"rank again", (*chain).rankAgain},
}

// otherSite picks a site for a task: usually one that is in use, since starting a VM for one task
// seldom pays.
func (c *chain) otherSite(task int32) int32 {
	for range 3 {
		site := c.site(c.rng.Int32N(int32(c.Tasks())))
		if site == c.site(task) {
			continue
		}
		if c.rng.IntN(4) > 0 {
			return site
		}
	}
	return pick(c.rng, c.OptionsOf(task)...).Site
}

func (c *chain) changeOption(task int32) {
	first, end := c.OptionRange(task)
	if c.rng.IntN(3) == 0 {
		c.assign(task, first+c.rng.Int32N(end-first))
	} else {
		c.send(task, c.otherSite(task))
	}
}

// neighbour picks a parent or a child, or returns the task if it has neither.
func (c *chain) neighbour(task int32) int32 {
	parents := c.Graph.Parents(task)
	children := c.Graph.Children(task)
	switch {
	case len(parents) > 0 && (len(children) == 0 || c.rng.IntN(2) == 0):
		return pick(c.rng, parents...)
	case len(children) > 0:
		return pick(c.rng, children...)
	}
	return task
}

func (c *chain) joinNeighbour(task int32) { c.send(task, c.site(c.neighbour(task))) }

// distance picks a number of positions, small ones more often.
func (c *chain) distance() int { return int(logUniform(c.rng, 1, float64(c.Tasks()+1))) }

func (c *chain) nearby(task int32) int {
	return int(c.position[task]) + pick(c.rng, -1, 1)*c.distance()
}

// swapCandidate picks a task on another site: of the same kind, or near in the order.
func (c *chain) swapCandidate(task int32) int32 {
	for range 6 {
		other := pick(c.rng, c.kinds.At(c.kind[task])...)
		at := c.nearby(task)
		useNearby := c.rng.IntN(2) == 0
		if useNearby && at >= 0 && at < c.Tasks() {
			other = c.now.Order[at]
		}
		if c.site(other) != c.site(task) {
			return other
		}
	}
	return task
}

func (c *chain) swapPositions(a, b int32) {
	atA := int(c.position[a])
	atB := int(c.position[b])
	c.shift(a, atB)
	c.shift(b, atA)
}

func (c *chain) swapSites(task int32) {
	other := c.swapCandidate(task)
	here := c.site(task)
	there := c.site(other)
	c.send(task, there)
	c.send(other, here)
	if c.rng.IntN(2) == 0 {
		c.swapPositions(task, other)
	}
}

// shiftTask moves a task past one that it competes with, since passing only others seldom changes anything.
func (c *chain) shiftTask(task int32) {
	to := c.nearby(task)
	direction := 1
	if to < int(c.position[task]) {
		direction = -1
	}
	for steps := 0; steps < 8 && to >= 0 && to < c.Tasks() && !c.compete(task, c.now.Order[to]); steps++ {
		to += direction
	}
	c.shift(task, to)
}

func (c *chain) changeAndShift(task int32) {
	c.changeOption(task)
	c.shiftTask(task)
}

func (c *chain) changeRoute(task int32) {
	if c.e.Moves() > 0 {
		c.touch(task, fixed)
		c.now.Route[task] = (c.now.Route[task] + 1 + model.Route(c.rng.IntN(int(model.Routes)-1))) % model.Routes
	}
}

// sendChain moves a task with the neighbours on its site that are tied closely to it, and with theirs.
func (c *chain) sendChain(task, site int32, reach int) {
	from := c.site(task)
	c.send(task, site)
	if reach == 0 || c.site(task) == from {
		return
	}
	g := c.Graph
	for _, related := range [][]int32{g.Parents(task), g.Children(task)} {
		for _, other := range related {
			movable := c.site(other) == from && c.draft.state[other] == untouched
			if movable && len(related) <= 16 && c.closelyTied(task, other) {
				c.sendChain(other, site, reach-1)
			}
		}
	}
}

// closelyTied reports whether one of two tasks makes the other's largest input, and other has few neighbours.
func (s *searcher) closelyTied(task, other int32) bool {
	if len(s.Graph.Parents(other)) > 4 {
		return false
	}
	return s.mainParent[other] == task || s.mainParent[task] == other && len(s.Graph.Children(other)) <= 16
}

func (c *chain) moveChain(task int32) { c.sendChain(task, c.otherSite(task), 1+c.rng.IntN(6)) }

func (c *chain) swapChains(task int32) {
	other := c.swapCandidate(task)
	reach := 1 + c.rng.IntN(6)
	here := c.site(task)
	there := c.site(other)
	c.sendChain(task, there, reach)
	c.sendChain(other, here, reach)
	if c.rng.IntN(2) == 0 {
		c.swapPositions(task, other)
	}
}

// moveCluster moves the tasks that share one of a task's files, all of them or those on its site.
func (c *chain) moveCluster(task int32) {
	bundle := c.largestInput(task)
	if writes := c.Writes.At(task); len(writes) > 0 && (bundle == model.None || c.rng.IntN(3) == 0) {
		bundle = pick(c.rng, writes...)
	}
	if bundle == model.None {
		return
	}
	from := c.site(task)
	to := c.otherSite(task)
	all := c.rng.IntN(3) == 0
	scatter := c.rng.IntN(3) == 0
	if scatter {
		c.draft.banned = from
		c.drawCriteria()
	} else {
		c.send(task, to)
	}
	for _, reader := range c.Readers.At(bundle) {
		switch {
		case !all && c.site(reader) != from:
		case scatter:
			c.loosen(reader)
		default:
			c.send(reader, to)
		}
	}
}

// moveKind moves the tasks of one kind that are on the pivot's site, or all of them.
func (c *chain) moveKind(task int32) {
	from := c.site(task)
	to := c.otherSite(task)
	all := c.rng.IntN(3) == 0
	for _, other := range c.kinds.At(c.kind[task]) {
		if all || c.site(other) == from {
			c.send(other, to)
		}
	}
}

// exchangeSites swaps the work of two sites, or hands one's to the other, from the pivot on or throughout.
func (c *chain) exchangeSites(task int32) {
	a := c.site(task)
	b := pick(c.rng, c.workers...)
	both := c.rng.IntN(3) > 0
	for _, other := range c.now.Order[pick(c.rng, 0, c.position[task]):] {
		if c.draft.state[other] != untouched {
			continue
		}
		if site := c.site(other); site == a {
			c.send(other, b)
		} else if site == b && both {
			c.send(other, a)
		}
	}
}

func (c *chain) drawCriteria() {
	c.draft.criteria = criteria{
		rates:          c.drawRates(c.rng),
		finishWeight:   logUniform(c.rng, 0.3/float64(c.Tasks()), 1),
		target:         min(c.score.Time, c.Caps.Time) * (1 - 0.1*c.rng.Float64()),
		rent:           pick(c.rng, 0, c.rng.Float64()),
		transferWeight: pick(c.rng, 0, logUniform(c.rng, 0.01, 1)),
	}
}

// closeSite spreads a site's work over the others, from the pivot's start on or throughout.
func (c *chain) closeSite(task int32) {
	site := c.site(task)
	from := pick(c.rng, 0, c.start[task], c.start[task])
	c.drawCriteria()
	c.draft.banned = site
	for _, other := range c.now.Order {
		switch {
		case c.site(other) != site || c.start[other] < from:
		case c.Group[other] != model.None: // a pair cannot choose as it goes
			c.send(other, pick(c.rng, c.OptionsOf(other)...).Site)
		default:
			c.loosen(other)
		}
	}
}

// openSite lets the tasks from the pivot on choose again, with one site free of rent.
func (c *chain) openSite(task int32) {
	c.drawCriteria()
	c.draft.opened = pick(c.rng, c.workers...)
	for _, other := range c.now.Order[pick(c.rng, 0, c.position[task]):] {
		c.loosen(other)
	}
}

// refillWindow lets a run of tasks from the pivot on choose again.
func (c *chain) refillWindow(task int32) {
	c.drawCriteria()
	from := int(c.position[task])
	for _, other := range c.now.Order[from:min(from+1+c.distance(), c.Tasks())] {
		c.loosen(other)
	}
}

func (c *chain) loosenChildren(task int32) {
	for _, child := range c.Graph.Children(task) {
		c.loosen(child)
	}
}

// changeAndRefill moves or swaps a task and lets what follows adapt.
func (c *chain) changeAndRefill(task int32) {
	if c.rng.IntN(2) == 0 {
		c.changeOption(task)
	} else {
		c.swapSites(task)
	}
	if len(c.draft.edits) == 0 {
		return
	}
	if c.rng.IntN(2) == 0 {
		c.refillWindow(task)
		return
	}
	c.drawCriteria()
	for _, e := range c.draft.edits {
		c.loosenChildren(e.task)
	}
}

func (c *chain) shiftAndRefill(task int32) {
	c.shift(task, c.nearby(task))
	if c.draft.first < c.Tasks() {
		c.loosen(task)
		c.refillWindow(c.now.Order[c.draft.first])
	}
}

// rankAgain sorts the order by start, or by the paths that the chosen options give.
func (c *chain) rankAgain(int32) {
	n := c.Tasks()
	ranks := make([]float64, n)
	blend := pick(c.rng, 0, 1, c.rng.Float64())
	if blend > 0 {
		for task := range ranks {
			ranks[task] = c.finish[task] - c.start[task]
		}
		links := c.rng.Float64()
		ranks = list.Ranks(c.Problem, ranks, links*c.latency, links*c.perByte)
		for task := range ranks {
			ranks[task] = blend*ranks[task] - (1-blend)*c.start[task]
		}
	} else {
		for task := range ranks {
			ranks[task] = -c.start[task]
		}
	}
	c.reorder(0, n)
	copy(c.now.Order, list.ByRank(c.Problem, ranks))
	c.reposition(0, n)
	c.e.Work += sortWork * int64(n)
}
