package model

import (
	"cmp"

	"github.com/tierwise/tierwise/schedule"
)

// Evaluator times and prices solutions of one problem, whole or a task at a time. Once its buffers
// have grown it allocates nothing. It serves one goroutine.
type Evaluator struct {
	*Problem
	// Start and Finish hold the times of the tasks placed so far.
	Start, Finish []float64
	// Ready is when each task's parents had ended and its inputs had arrived.
	Ready []float64
	// Work counts what the evaluator has done, in units of roughly equal time. Solvers measure
	// their effort by it, so that the clock plays no part in a plan.
	Work int64

	// instance is the function instance that each task ran on.
	instance  []int32
	origins   []origin
	moves     []move
	timelines []timeline
	pools     []pool
	uses      []Use
	// opens is the time before which no task or hop may touch each site.
	opens  []float64
	totals totals
	// routeRates weigh time, energy and cost in choosing routes.
	routeRates schedule.Figures

	// While trying is set, Try is at work. touched lists the timelines that it must restore, and
	// savedUses the uses.
	trying    bool
	touched   []int32
	savedUses []savedUse
	// keepsUses is set if any site charges rent or is in a pool.
	keepsUses bool
}

// The work of placing a task, of finding and ranking its best case, of timing a hop on a shared network, and of
// taking up a resource; reading an input is 1.
const (
	placeWork    = 3
	bestCaseWork = 3
	flowWork     = 2
	takeWork     = 1
)

// totals are the figures so far. Energy leaves out the idle draw, which follows from the time.
type totals struct {
	time, energy, cost float64
	stranded           int
}

// NewEvaluator returns an evaluator with nothing placed.
func NewEvaluator(p *Problem) *Evaluator {
	n := p.Tasks()
	e := &Evaluator{
		Problem: p,
		Start:   make([]float64, n), Finish: make([]float64, n), Ready: make([]float64, n),
		instance: make([]int32, n), origins: make([]origin, len(p.Bundles)),
		pools: make([]pool, len(p.Sites)),
		uses:  make([]Use, len(p.Sites)), opens: make([]float64, len(p.Sites)),
	}
	widest := 1.0
	for _, s := range p.Sites {
		e.keepsUses = e.keepsUses || s.Rent > 0 || s.Pool != ""
		if s.cores != None {
			widest = max(widest, min(s.Cores, float64(n)))
		}
	}
	for _, capacity := range p.capacities {
		e.timelines = append(e.timelines, newTimeline(capacity, gapMemory(n)+4*int(widest)))
	}
	e.widenSupplies()
	e.Reset()
	return e
}

// gapMemory is how many steps a timeline keeps. Large graphs keep fewer, so that the cost of a
// task stays small; the gaps that they give up are a tiny part of their plans.
func gapMemory(tasks int) int {
	if tasks > 5000 {
		return 96
	}
	return min(2*tasks+32, 2048)
}

// Reset takes back every task.
func (e *Evaluator) Reset() { e.reset(e.Rates, nil) }

// ResetFor is Reset before placing the tasks of a given solution.
func (e *Evaluator) ResetFor(s *Solution) { e.reset(*cmp.Or(s.RouteRates, &e.Rates), s.Opens) }

func (e *Evaluator) reset(routeRates schedule.Figures, opens []float64) {
	e.routeRates = routeRates
	for i := range e.timelines {
		e.timelines[i].reset()
	}
	for i := range e.pools {
		e.pools[i] = pool{instances: e.pools[i].instances[:0]}
	}
	e.resetUses(opens)
	e.totals = totals{}
	e.resetFiles()
}

// Evaluate prices a whole solution.
func (e *Evaluator) Evaluate(s *Solution) Score {
	e.ResetFor(s)
	for _, task := range s.Order {
		e.Place(task, s.Choice[task], s.Route[task])
	}
	return e.Score()
}

// Best returns the best of some solutions, and the first of equals.
func (e *Evaluator) Best(solutions ...*Solution) (best *Solution) {
	var least Score
	for _, s := range solutions {
		score := e.Evaluate(s)
		if best == nil || score.Better(least) {
			best, least = s, score
		}
	}
	return best
}

// Figures are those of the tasks placed so far.
func (e *Evaluator) Figures() schedule.Figures {
	t := &e.totals
	return schedule.Figures{Time: t.time, Energy: t.energy + e.IdleWatts*t.time, Cost: t.cost}
}

// Score prices the tasks placed so far.
func (e *Evaluator) Score() Score {
	score := e.ScoreOf(e.Figures())
	score.Stranded = e.totals.stranded
	return score
}

// Place adds a task whose parents have all been placed, with the hops that bring its inputs and
// deliver its results. It returns the time at which all that has ended.
func (e *Evaluator) Place(task, option int32, route Route) (done float64) {
	o := &e.Options[option]
	s := &e.Sites[o.Site]
	opens := e.opens[o.Site]
	ready := opens
	for _, parent := range e.After.At(task) {
		if e.Finish[parent] > ready {
			ready = e.Finish[parent]
		}
	}
	reads := e.Reads.At(task)
	e.Work += placeWork + int64(len(reads))
	if s.StartsLate && route != Fastest && len(reads) > 0 {
		e.opens[o.Site] = e.fetchFrom(task, o.Site)
	}
	for _, bundle := range reads {
		arrival := e.deliver(bundle, s.Place, route)
		if arrival > ready {
			ready = arrival
		}
	}
	e.opens[o.Site] = opens
	if e.PerTask && o.Site != e.Device {
		e.chargeInputs(reads, o.Site)
	}
	e.Ready[task] = ready
	if s.CallBased {
		e.call(task, o, s)
	} else {
		e.hold(task, o, s)
	}
	finish := e.Finish[task]
	e.totals.energy += o.Energy
	e.totals.cost += o.Cost
	e.worked(o.Site, e.Start[task], finish)

	done = finish
	for _, bundle := range e.Writes.At(task) {
		e.origins[bundle] = origin{ready: finish, place: s.Place, site: o.Site, lastMove: None}
		if b := &e.Bundles[bundle]; b.Result {
			done = max(done, e.deliver(bundle, b.Target, route))
		}
	}
	if done > e.totals.time {
		e.totals.time = done
	}
	return done
}

// hold runs a task on a site whose tasks share its capacity. It makes a claim on each resource.
func (e *Evaluator) hold(task int32, o *Option, s *Site) {
	cores := claim{s.cores, o.Share}
	memory := claim{s.memory, e.Memory[task]}
	if memory.amount == 0 {
		memory.resource = None
	}
	at := e.findSlot(cores, memory, e.Ready[task], o.Seconds)
	if e.contends(task) {
		at = e.slotWithSupplies(task, o, cores, memory, at)
	}
	if !e.trying {
		e.takeSlot(cores, memory, at, o.Seconds)
	}
	e.Start[task] = at.start
	e.Finish[task] = at.start + o.Seconds
}

// call runs a task on a function.
func (e *Evaluator) call(task int32, o *Option, s *Site) {
	instances := &e.pools[o.Site]
	c := instances.choose(s, e.Ready[task])
	if e.contends(task) {
		c = e.callWithSupplies(task, o, c)
	}
	finish := c.start + o.Seconds
	if c.cold {
		finish += s.ColdStart
		e.totals.cost += s.ColdCost
	}
	if !e.trying {
		e.instance[task] = instances.occupy(c, finish, s.KeepWarm > 0 || s.Concurrency < len(e.Start))
	}
	e.Start[task] = c.start
	e.Finish[task] = finish
}

// chargeInputs adds per-task accounting's energy for the inputs of a remote task.
func (e *Evaluator) chargeInputs(reads []int32, site int32) {
	for _, bundle := range reads {
		e.totals.energy += e.InputEnergy(bundle, e.origins[bundle].site, site)
	}
}

// InputEnergy is the energy, under per-task accounting, for a task on a site to read a bundle. made is
// the site that made the bundle, or None if it was supplied.
func (p *Problem) InputEnergy(bundle, made, site int32) float64 {
	switch {
	case site == p.Device:
	case made == p.Device || made == None:
		return p.Bundles[bundle].Bytes * p.SendEnergy
	case made != site || p.Sites[site].CallBased:
		return p.Bundles[bundle].Bytes * (p.SendEnergy + p.ReturnEnergy)
	}
	return 0
}
