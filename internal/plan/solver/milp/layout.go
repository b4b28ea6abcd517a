package milp

import (
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

const (
	// usualSlots is the number of slots in the first plan's length when no slot is given.
	usualSlots = 20
	// maxTerms is the largest program that is built. No solver gets far on one that size.
	maxTerms = 5_000_000
)

// resource is something that tasks share: a site's cores or memory, or a supply.
type resource struct {
	// site is None for a supply that all sites draw on.
	site     int32
	capacity float64
	demand   func(task int32, o *model.Option) float64
}

// serves reports whether tasks on a site could draw on the resource.
func (r *resource) serves(site int32) bool { return r.site == site || r.site == model.None }

// layout is the extent of a program, worked out before it is built.
type layout struct {
	*model.Problem
	// horizon is a length that no plan worth finding passes.
	slot, horizon float64
	// head and tail are the least time before each task's start and after its end.
	head, tail []float64
	// resources are those that could run out; contested marks their sites.
	resources []resource
	contested []bool
}

func newLayout(p *model.Problem, first model.Score) *layout {
	l := &layout{Problem: p, head: make([]float64, p.Tasks()), contested: make([]bool, len(p.Sites))}
	shortest := make([]float64, p.Tasks())
	var serial, leastSpent float64
	for _, task := range p.Graph.Order {
		longest := 0.0
		cheapest := math.Inf(1)
		shortest[task] = math.Inf(1)
		for _, o := range p.OptionsOf(task) {
			shortest[task] = min(shortest[task], l.seconds(&o))
			longest = max(longest, l.seconds(&o))
			cheapest = min(cheapest, p.Rates.Energy*o.Energy+p.Rates.Cost*o.Cost)
		}
		serial += longest
		leastSpent += cheapest
		for _, parent := range p.Graph.Parents(task) {
			l.head[task] = max(l.head[task], l.head[parent]+shortest[parent])
		}
	}
	l.tail = list.Tails(p, shortest)
	// A longer plan than this would lose to the first on time alone.
	l.horizon = min(p.Caps.Time, serial+l.slowestDeliveries())
	if first.Feasible() && p.SecondRate() > 0 {
		l.horizon = min(l.horizon, (first.Objective-leastSpent)/p.SecondRate())
	}
	l.findResources()
	l.addSupplies()
	return l
}

// seconds is how long an option lasts. As in the paper, every call is a cold one.
func (l *layout) seconds(o *model.Option) float64 { return o.Seconds + l.Sites[o.Site].ColdStart }

// slowestDeliveries is more than the time that waiting for sites and files can add to a plan.
func (l *layout) slowestDeliveries() float64 {
	var boot, latency, perByte, total float64
	for from := range int32(len(l.Sites)) {
		boot = max(boot, l.Sites[from].Boot)
		for to := range int32(len(l.Sites)) {
			if h := l.Hop(from, to); h.Exists {
				latency = max(latency, h.Latency)
				perByte = max(perByte, 1/h.Rate)
			}
		}
	}
	for _, b := range l.Bundles {
		total += 2 * (latency + b.Largest*perByte)
	}
	return boot + total
}

// findResources lists the resources that could run out. The others need no constraints.
func (l *layout) findResources() {
	for site := range int32(len(l.Sites)) {
		for _, r := range l.resourcesOf(site) {
			total, beyondCores := l.greatestUse(r)
			// Memory cannot run out before the cores do if no task takes a larger share of it.
			if total > r.capacity && (!l.contested[site] || beyondCores) {
				l.resources = append(l.resources, r)
				l.contested[site] = true
			}
		}
	}
}

// addSupplies adds the named resources that could run out, and marks each site on which a task would hold one.
func (l *layout) addSupplies() {
	for i, supply := range l.Supplies {
		demand := func(task int32, o *model.Option) float64 { return l.Held(task, o.Site, int32(i)) }
		l.resources = append(l.resources, resource{supply.Site, supply.Capacity, demand})
	}
	for task := range int32(l.Tasks()) {
		for _, o := range l.OptionsOf(task) {
			for range l.Holdings(task, o.Site) {
				l.contested[o.Site] = true
			}
		}
	}
}

// resourcesOf lists what the tasks on a site share, cores first. Calls share only the instances.
func (l *layout) resourcesOf(site int32) (resources []resource) {
	s := &l.Sites[site]
	if s.CallBased {
		return []resource{{site, float64(s.Concurrency), func(int32, *model.Option) float64 { return 1 }}}
	}
	for i, capacity := range s.Capacity().Amounts() {
		demand := func(task int32, o *model.Option) float64 { return l.Demand(task, o).Amounts()[i] }
		resources = append(resources, resource{site, capacity, demand})
	}
	return resources
}

// greatestUse is how much of a resource all tasks could hold at once. beyondCores is set if some task
// takes a larger share of it than of the site's cores.
func (l *layout) greatestUse(r resource) (total float64, beyondCores bool) {
	for task := range int32(l.Tasks()) {
		most := 0.0
		for _, o := range l.OptionsOf(task) {
			if o.Site == r.site {
				demand := r.demand(task, &o)
				most = max(most, demand)
				beyondCores = beyondCores || demand/r.capacity > o.Share/l.Sites[r.site].Cores
			}
		}
		total += most
	}
	return total, beyondCores
}

// span is the number of slots that an option takes up, rounded up as in the paper's equation 1.
func (l *layout) span(o *model.Option) int {
	return int(min(math.Ceil(l.seconds(o)/l.slot-1e-9), 1e15))
}

// slotOf is the slot that holds a time.
func (l *layout) slotOf(seconds float64) int {
	return int(min(math.Floor(seconds/l.slot+slack/2), 1e15))
}

// slack is the share of a slot by which a start must fall short of the next slot.
const slack = 1e-3

// window gives the slots in which an option can start: from first, below end. An option that cannot
// end in time has none.
func (l *layout) window(task int32, o *model.Option) (first, end int) {
	earliest := max(l.head[task], l.Sites[o.Site].Boot)
	latest := l.horizon - l.tail[task] - l.seconds(o)
	if latest < earliest-1e-9*l.horizon {
		return 0, 0
	}
	return l.slotOf(earliest), l.slotOf(max(earliest, latest)) + 1
}

// size estimates the program's variables and terms: those for slots, and those for files.
func (l *layout) size() (variables, slotTerms, fileTerms float64) {
	sites := func(task int32) float64 {
		if task == model.None {
			return 1
		}
		return float64(min(len(l.OptionsOf(task)), len(l.Sites)))
	}
	for task := range int32(l.Tasks()) {
		for _, o := range l.OptionsOf(task) {
			if first, end := l.window(task, &o); l.contested[o.Site] {
				variables += float64(end - first)
				slotTerms = slotTerms + float64(end-first)*float64(l.span(&o)+3)
			}
			variables++
			fileTerms = fileTerms + 5 + float64(len(l.Graph.Parents(task))+len(l.Graph.Children(task)))
		}
		for _, bundle := range l.Reads.At(task) {
			pairs := sites(task) * sites(l.Bundles[bundle].Producer)
			variables += pairs
			fileTerms += 6 * pairs
		}
	}
	return variables, slotTerms, fileTerms
}

// fit makes the slots of a layout that is too large coarser. If the user has chosen the slot, it
// instead returns an error that names one that would do.
func (l *layout) fit(chosen bool) error {
	variables, slotTerms, fileTerms := l.size()
	if slotTerms+fileTerms <= maxTerms {
		return nil
	}
	const format = "with slots of %s the MILP would have about %.3g variables and %.3g terms, " +
		"and the limit is %.3g terms"
	size := fmt.Sprintf(format, units.Seconds(l.slot), variables, slotTerms+fileTerms, float64(maxTerms))
	coarser := *l
	coarser.slot = math.Pow10(int(math.Floor(math.Log10(l.slot))))
	for _, factor := range slices.Repeat([]float64{2, 2.5, 2}, 20) { // 1, 2, 5, 10 and so on
		coarser.slot *= factor
		// The warm start may yet stretch the horizon, so there must be room to spare.
		_, slotTerms, fileTerms := coarser.size()
		if coarser.slot > l.slot && coarser.slot <= l.horizon && 2*slotTerms+fileTerms <= maxTerms {
			if !chosen {
				l.slot = coarser.slot
				return nil
			}
			return fmt.Errorf("%s; try --slot %.3gs", size, coarser.slot)
		}
	}
	return fmt.Errorf("%s; no slot is coarse enough, so use the default solver", size)
}
