package gnn

import (
	"math"
	"slices"
	"sort"

	"github.com/tierwise/tierwise/internal/plan/model"
)

const (
	// outlookFeatures is how many of an option's features look beyond its task.
	outlookFeatures = 20
	// outlookSteps is how finely the end of a level is estimated.
	outlookSteps = 24
)

// outlook estimates what each option of a task means for the rest of its level, taking those tasks to be like this
// one. Unlike the fluid model it counts whole rounds: nine tasks on eight cores take as long as sixteen.
type outlook struct {
	prospects []prospect
	// left counts the level's tasks that are still to place, with this one.
	left float64
	// ended has how many of them the sites in use could have ended, at even steps of time from first.
	ended       [outlookSteps + 1]float64
	first, step float64
	// usualSpending is the mean of what a task spends on those sites.
	usualSpending float64
	// least has the lowest of each estimate over the options.
	least estimates
}

// prospect is what one option's site could do for the level.
type prospect struct {
	// The site would end room tasks at finish, in the given round, and then as many as its lanes every so many seconds.
	finish, room, round, lanes, seconds float64
	spending                            float64
	inUse                               bool
	estimates
	// taken is how many tasks the site would have ended by end.
	taken float64
}

type estimates struct {
	// end is when the level would end on this site and those in use.
	end float64
	// together is what that would add to the objective, and alone the same with the rest of the level on this site.
	together, alone float64
	// fetching is what the task's inputs add to the objective, if their other readers share the price.
	fetching float64
}

func (p *prospect) endedBy(time float64) float64 {
	if time < p.finish {
		return 0
	}
	return p.room + p.lanes*math.Floor((time-p.finish)/p.seconds+1e-6)
}

// endOf is when the site alone would have ended so many tasks.
func (p *prospect) endOf(tasks float64) float64 {
	return p.finish + p.seconds*max(0, math.Ceil((tasks-p.room)/p.lanes-1e-9))
}

// lookAhead fills in the outlook for a task's options, given their trials.
func (v *progress) lookAhead(e *model.Evaluator, task int32, options []int32, trials []model.Trial) {
	l := v.levelOf(task)
	k := &v.outlook
	k.left = float64(l.left)
	meanWork := (v.levels[v.depth[task]].work - l.placedWork) / k.left
	likeness := min(4, max(tiny, meanWork/v.workOf(task)))
	k.prospects = slices.Grow(k.prospects[:0], len(options))
	for i, option := range options {
		o := &v.Options[option]
		lanes := lanesOf(v.Problem, task, o)
		round := l.round(o.Site, lanes)
		k.prospects = append(k.prospects, prospect{
			finish:   trials[i].Finish,
			room:     max(1, (round-l.load(o.Site))*lanes),
			round:    round,
			lanes:    lanes,
			seconds:  o.Seconds*likeness + tiny,
			spending: spendingOf(v.Problem, o) * likeness,
			inUse:    v.work[o.Site] > 0,
		})
	}
	k.countEnded(v.Options, options)
	k.least = estimates{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	for i, option := range options {
		p := &k.prospects[i]
		site := v.Options[option].Site
		v.estimate(p, site, &trials[i], l.end)
		p.fetching = v.fetching(e, task, site)
		k.least = estimates{
			end:      min(k.least.end, p.end),
			together: min(k.least.together, p.together),
			alone:    min(k.least.alone, p.alone),
			fetching: min(k.least.fetching, p.fetching),
		}
	}
}

// countEnded sums up the sites in use, each by its largest share of cores.
func (k *outlook) countEnded(all []model.Option, options []int32) {
	k.first = math.Inf(1)
	last := math.Inf(1)
	for i := range k.prospects {
		p := &k.prospects[i]
		k.first = min(k.first, p.finish)
		if p.inUse {
			last = min(last, p.endOf(k.left))
		}
	}
	clear(k.ended[:])
	k.usualSpending = 0
	k.step = (last - k.first) / outlookSteps
	rate := 0.0
	for i := range k.prospects {
		p := &k.prospects[i]
		isLargest := i+1 == len(options) || all[options[i+1]].Site != all[options[i]].Site
		if !p.inUse || !isLargest {
			continue
		}
		for step := range k.ended {
			k.ended[step] += p.endedBy(k.timeAt(step))
		}
		own := min(p.lanes, k.left) / p.seconds
		rate += own
		k.usualSpending += (p.spending - k.usualSpending) * own / rate
	}
}

func (k *outlook) timeAt(step int) float64 { return k.first + k.step*float64(step)*(1+1e-9) }

// endWith is when the level would end on a prospect's site and those in use.
func (k *outlook) endWith(p *prospect) float64 {
	alone := p.endOf(k.left)
	if math.IsInf(k.step, 1) { // no site in use can run the task
		return alone
	}
	step := sort.Search(outlookSteps, func(step int) bool {
		ended := k.ended[step]
		if !p.inUse {
			ended += p.endedBy(k.timeAt(step))
		}
		return ended >= k.left-1e-6
	})
	return max(p.finish, min(alone, k.timeAt(step)))
}

// estimate prices the rest of a level, whose tasks so far end at a given time.
func (v *progress) estimate(p *prospect, site int32, t *model.Trial, soFar float64) {
	k := &v.outlook
	rent := v.fluid.sites[site].rent
	alone := max(soFar, p.endOf(k.left))
	p.alone = v.fluid.secondRate*alone + rent*(alone-p.finish) + v.Rates.Cost*t.Rent + k.left*p.spending

	p.end = max(soFar, k.endWith(p))
	p.taken = min(k.left, p.endedBy(p.end))
	p.together = (v.fluid.secondRate + v.open.rent) * p.end
	own := 1.0
	if !p.inUse {
		own = p.taken
		p.together += v.Rates.Cost*t.Rent + rent*(p.end-p.finish)
	}
	p.together += own*p.spending + (k.left-own)*k.usualSpending
}

// fetching is what it adds to the objective to bring a task's inputs to a site, each divided among its readers.
func (v *progress) fetching(e *model.Evaluator, task, site int32) (total float64) {
	for _, bundle := range v.Reads.At(task) {
		if _, there := e.Arrival(bundle, v.Sites[site].Place); there {
			continue
		}
		b := &v.Bundles[bundle]
		from := v.Device
		if b.Producer != model.None {
			from = v.siteOf[b.Producer]
		}
		cost := byteCostOf(v.Problem, from, site)
		total += b.Bytes * (cost.spending + cost.seconds*v.second()) / float64(v.unread[bundle])
	}
	return total
}

// describeOutlook gives the features of the option at an index. share is the task's fair part of the objective.
func (v *progress) describeOutlook(index int, task int32, o *model.Option, share float64) [outlookFeatures]float32 {
	k := &v.outlook
	p := &k.prospects[index]
	site := &v.Sites[o.Site]
	perWhole := 1 / v.fluid.objective
	perLength := 1 / v.fluid.length
	together := p.together - k.least.together
	alone := p.alone - k.least.alone
	held, wanted := v.pressure(task, o.Site)
	return [...]float32{
		squash(p.round - 1), float32(min(1, k.left/p.room)), float32(min(1, p.room/k.left)), float32(p.taken / k.left),
		squash(3 * (p.end - p.finish) / p.seconds), squash(10 * (p.end - k.least.end) * perLength),
		squash(together / share), squash(20 * together * perWhole), flag(together == 0),
		squash(10 * alone * perWhole), flag(alone == 0),
		squash(4 * (p.spending - k.usualSpending) / share),
		squash(2 * (p.fetching - k.least.fetching) / share),
		squash((k.left - 1) / 8),
		flag(site.StartsLate), squash(4 * site.Boot * perLength), squash(site.Price.Minimum * perLength),
		flag(held > 0), squash(held * perLength), squash(wanted * perLength),
	}
}
