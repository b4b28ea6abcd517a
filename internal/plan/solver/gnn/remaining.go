package gnn

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// remainingFeatures is how many of an option's features are about the tasks that follow from its task.
const remainingFeatures = 8

// remainder is the least that some tasks could take: in seconds along their longest path, and in the objective's
// energy and money. No site is ever taken to be busy.
type remainder struct{ seconds, spending float64 }

func (a remainder) least(b remainder) remainder {
	return remainder{min(a.seconds, b.seconds), min(a.spending, b.spending)}
}

// unreachable is the remainder on a site that cannot run the task.
var unreachable = remainder{math.Inf(1), math.Inf(1)}

// remainders has, for each option, the remainder of its task's descendants if the task runs there. It is like the
// optimistic cost table of the list scheduler PEFT. It shows, say, that a join is best made where its result must end.
type remainders []remainder

func newRemainders(p *model.Problem, g *graphStats) remainders {
	r := make(remainders, len(p.Options))
	from := slices.Repeat([]remainder{unreachable}, len(p.Sites))
	for _, task := range slices.Backward(p.Graph.Order) {
		r.fromStart(from, p, task)
		r.passToParents(p, g, task, from)
		// Pins may leave a task few of many sites, so only its own are reset.
		for _, o := range p.OptionsOf(task) {
			from[o.Site] = unreachable
		}
	}
	return r
}

// fromStart fills in, for each site that can run a task, the remainder of the task with its results and descendants.
func (r remainders) fromStart(from []remainder, p *model.Problem, task int32) {
	for option, end := p.OptionRange(task); option < end; option++ {
		o := &p.Options[option]
		rest := r[option]
		for _, bundle := range p.Writes.At(task) {
			if b := &p.Bundles[bundle]; b.Result {
				cost := byteCostOf(p, o.Site, b.Target)
				rest = remainder{max(rest.seconds, b.Bytes*cost.seconds), rest.spending + b.Bytes*cost.spending}
			}
		}
		from[o.Site] = from[o.Site].least(remainder{rest.seconds + o.Seconds, rest.spending + spendingOf(p, o)})
	}
}

// bestSites finds the sites of a task's options whose remainders are least in time, and in spending.
func bestSites(options []model.Option, from []remainder) (quickest, cheapest int32) {
	quickest = options[0].Site
	cheapest = options[0].Site
	for _, o := range options {
		if from[o.Site].seconds < from[quickest].seconds {
			quickest = o.Site
		}
		if from[o.Site].spending < from[cheapest].spending {
			cheapest = o.Site
		}
	}
	return quickest, cheapest
}

// passToParents lets the task run beside each parent, or on one of a few good sites. To try every pair of sites would
// take too long on a large platform.
func (r remainders) passToParents(p *model.Problem, g *graphStats, task int32, from []remainder) {
	quickest, cheapest := bestSites(p.OptionsOf(task), from)
	home := p.Device
	if home == model.None {
		home = quickest
	}
	for _, parent := range p.After.At(task) {
		for option, end := p.OptionRange(parent); option < end; option++ {
			r[option].seconds = max(r[option].seconds, from[quickest].seconds)
		}
	}
	share := 1 / float64(len(p.Reads.At(task)))
	for _, bundle := range p.Reads.At(task) {
		parent := p.Bundles[bundle].Producer
		if parent == model.None {
			continue
		}
		for option, end := p.OptionRange(parent); option < end; option++ {
			site := p.Options[option].Site
			best := unreachable
			for _, to := range [...]int32{site, quickest, cheapest, home} {
				hop := handOver(p, bundle, g.in[task], site, to)
				best = best.least(remainder{hop.seconds + from[to].seconds, hop.spending + share*from[to].spending})
			}
			r[option] = remainder{max(r[option].seconds, best.seconds), r[option].spending + best.spending}
		}
	}
}

// handOver is what it takes for a task that reads so many bytes in all to get one bundle from another site.
func handOver(p *model.Problem, bundle int32, allBytes float64, from, to int32) remainder {
	cost := byteCostOf(p, from, to)
	bytes := p.Bundles[bundle].Bytes
	hop := remainder{bytes * cost.seconds, bytes * cost.spending / float64(len(p.Readers.At(bundle)))}
	if p.Shared { // its other inputs may well come the same way
		hop.seconds = allBytes * cost.seconds
	}
	if p.PerTask {
		hop.spending += p.Rates.Energy * p.InputEnergy(bundle, from, to)
	}
	return hop
}

// addRemainder completes the effect of an option that would end at a given time.
func (v *progress) addRemainder(e *effect, finish float64, rest remainder) {
	e[pathEnd] = max(e[done], finish+rest.seconds)
	e[planEnd] = max(e[pathEnd], v.foreseen)
	e[allSpending] = e[spending] + e[fairRent] + rest.spending
	e[outcome] = e[allSpending] + e[planEnd]*v.second()
}

// describeRemaining gives the features of an option, from what it loses against the task's best.
func (v *progress) describeRemaining(lost *effect, share float64) [remainingFeatures]float32 {
	perWhole := 1 / v.fluid.objective
	path := lost[pathEnd] * v.second()
	return [...]float32{
		squash(path / share), squash(30 * path * perWhole), flag(path == 0),
		squash(50 * lost[planEnd] * v.second() * perWhole),
		squash(4 * lost[allSpending] / share),
		squash(2 * lost[outcome] / share), squash(50 * lost[outcome] * perWhole), flag(lost[outcome] == 0),
	}
}
