package gnn

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// optionFeatures is the length of a row that describes one option of a task. Version 1 had only the first ones.
const (
	firstOptionFeatures = 36
	optionFeatures      = firstOptionFeatures + outlookFeatures + remainingFeatures
)

// progress is what a policy sees of the plan so far: the sites' load, and where files are.
type progress struct {
	*Features
	// open sums up the sites in use, and gain the share that each other site would add to its
	// objective. Before the first task, that is measured from the fluid model's best.
	open siteSet
	gain []float64
	// work is what each site has taken, and load for how long that fills it.
	work, load []float64
	placed     float64
	busiest    int32
	// projected is a length that the plan can no longer beat.
	projected float64
	// foreseen is the same by the remainders, which count transfers too.
	foreseen float64
	// heaviest is the largest input of each task that has been made, and where.
	heaviest []input
	// siteOf is by task, and unread counts each bundle's readers that are still to place.
	siteOf, unread []int32
	// groupSite is the site of each set of paired tasks, or None.
	groupSite []int32
	underWay  []level
	// backlog is that of the tasks which are still to place.
	backlog []float64

	// These are of the task being decided.
	effects []effect
	outlook outlook
}

type input struct {
	bytes float64
	site  int32
}

// effect is what an option would do, in seconds and then in units of the objective.
type effect [effects]float64

const (
	done = iota
	delay
	lateness
	sending
	onwardSeconds
	spending
	rent
	fairRent
	onwardSpending
	// These count the task's remainder: the end of its own path and of the plan, all that is spent, and both as one.
	pathEnd
	planEnd
	allSpending
	outcome
	effects
)

func newProgress(s *Features) *progress {
	sites := len(s.Sites)
	v := &progress{
		Features: s, busiest: model.None, heaviest: make([]input, s.Tasks()),
		gain: make([]float64, sites), work: make([]float64, sites), load: make([]float64, sites),
		siteOf: make([]int32, s.Tasks()), unread: make([]int32, len(s.Bundles)),
		groupSite: slices.Repeat([]int32{model.None}, s.Groups.Len()),
		underWay:  make([]level, len(s.levels)), backlog: backlog(s.Problem),
	}
	for bundle := range v.unread {
		v.unread[bundle] = int32(len(s.Readers.At(int32(bundle))))
	}
	for depth, l := range s.levels {
		v.underWay[depth].left = l.tasks
	}
	v.weighSites(s.fluid.objective)
	return v
}

// pairSite is the site that a task's partners have fixed for it, or None.
func (v *progress) pairSite(task int32) int32 {
	if v.Group[task] == model.None {
		return model.None
	}
	return v.groupSite[v.Group[task]]
}

// isSurplus reports whether a site is an unused machine of a pool that has an earlier one to offer.
func (v *progress) isSurplus(site int32) bool {
	previous := v.previous[site]
	return previous != model.None && v.work[site] == 0 && v.work[previous] == 0
}

// second is what a second adds to the objective, with the rent of the sites in use.
func (v *progress) second() float64 { return v.fluid.secondRate + v.open.rent }

func (v *progress) weighSites(against float64) {
	for site, p := range v.fluid.sites {
		v.gain[site] = 0
		if p.capacity > 0 && v.work[site] == 0 {
			_, objective := v.fluid.estimate(v.open.with(p))
			v.gain[site] = objective/against - 1
		}
	}
}

// record takes in a task that has been placed.
func (v *progress) record(task, option int32, finish float64) {
	o := &v.Options[option]
	v.recordInLevel(task, o, finish)
	addBacklog(v.backlog, v.Problem, task, -1)
	v.siteOf[task] = o.Site
	if v.Group[task] != model.None {
		v.groupSite[v.Group[task]] = o.Site
	}
	for _, bundle := range v.Reads.At(task) {
		v.unread[bundle]--
	}
	work := v.workOf(task)
	opens := v.work[o.Site] == 0
	v.work[o.Site] += work
	v.load[o.Site] += loadOf(v.Problem, o)
	v.placed += work
	v.projected = max(v.projected, finish+v.tail[task])
	if v.remainders != nil {
		v.foreseen = max(v.foreseen, finish+v.remainders[option].seconds)
	}
	if opens {
		v.open = v.open.with(v.fluid.sites[o.Site])
		_, objective := v.fluid.estimate(v.open)
		v.weighSites(objective)
	}
	if v.busiest == model.None || v.work[o.Site] > v.work[v.busiest] {
		v.busiest = o.Site
	}
	for _, bundle := range v.Writes.At(task) {
		for _, reader := range v.Readers.At(bundle) {
			if bytes := v.Bundles[bundle].Bytes; bytes >= v.heaviest[reader].bytes {
				v.heaviest[reader] = input{bytes + tiny, o.Site}
			}
		}
	}
}

// onward is what it would take to bring a task's outputs together with its readers' other inputs.
func (v *progress) onward(task, site int32) (total byteCost) {
	const readers = 4 // a few stand for all, which keeps a task's cost constant
	for _, bundle := range v.Writes.At(task) {
		var most byteCost
		all := v.Readers.At(bundle)
		for _, reader := range all[:min(readers, len(all))] {
			if other := v.heaviest[reader]; other.bytes > 0 {
				t := byteCostOf(v.Problem, site, other.site)
				bytes := v.Bundles[bundle].Bytes
				most = byteCost{max(most.seconds, bytes*t.seconds), max(most.spending, bytes*t.spending)}
			}
		}
		total = byteCost{total.seconds + most.seconds, total.spending + most.spending}
	}
	return total
}

// weighOptions finds what each of a task's options would lose against the best, effect by effect.
func (v *progress) weighOptions(task int32, options []int32, trials []model.Trial) {
	var least effect
	for i := range least {
		least[i] = math.Inf(1)
	}
	v.effects = slices.Grow(v.effects[:0], len(options))[:len(options)]
	for i, t := range trials {
		o := &v.Options[options[i]]
		onward := v.onward(task, o.Site)
		v.effects[i] = effect{
			done:           t.Done,
			delay:          t.Added.Time,
			lateness:       max(v.projected, t.Done, t.Finish+v.tail[task]),
			sending:        t.Sending,
			onwardSeconds:  onward.seconds,
			spending:       v.Rates.Energy*t.Added.Energy + v.Rates.Cost*(t.Added.Cost-t.Rent),
			rent:           v.Rates.Cost * t.Rent,
			fairRent:       v.fluid.sites[o.Site].rent * loadOf(v.Problem, o),
			onwardSpending: onward.spending,
		}
		v.addRemainder(&v.effects[i], t.Finish, v.remainders[options[i]])
		for j, value := range v.effects[i] {
			least[j] = min(least[j], value)
		}
	}
	for i := range v.effects {
		for j := range least {
			v.effects[i][j] -= least[j]
		}
	}
}

// describe appends a row for each of a task's options, given its trial.
func (v *progress) describe(rows *matrix, e *model.Evaluator, task int32, options []int32, trials []model.Trial) {
	v.weighOptions(task, options, trials)
	v.lookAhead(e, task, options, trials)
	// share is the task's fair part of the objective.
	share := v.fluid.objective * (0.7*v.base[task]*v.Task(task).MaxCores()/v.fluid.work + 0.3/float64(v.Tasks()))
	var row [optionFeatures]float32
	for i, option := range options {
		o := &v.Options[option]
		own := v.describeOption(task, o, &trials[i], &v.effects[i], share)
		ahead := v.describeOutlook(i, task, o, share)
		remaining := v.describeRemaining(&v.effects[i], share)
		filled := copy(row[:], own[:])
		filled += copy(row[filled:], ahead[:])
		copy(row[filled:], remaining[:])
		rows.Append(row[:]...)
	}
}

// describeOption gives the features of an option itself. Most are what it loses against the task's best, on the scale
// of the task and on that of the whole plan.
func (v *progress) describeOption(
	task int32, o *model.Option, t *model.Trial, e *effect, share float64,
) [firstOptionFeatures]float32 {
	fluid := v.fluid
	quick := v.quick[task]
	perQuick := 1 / quick
	perLength := 1 / fluid.length
	perShare := 1 / share
	perWhole := 1 / fluid.objective
	second := v.second()
	site := o.Site
	home := byteCostOf(v.Problem, site, v.target[task])
	return [...]float32{
		squash(e[done] * perQuick), squash(20 * e[done] * perLength), squash(e[done] * second * perShare / 4),
		flag(e[done] == 0),
		squash(e[delay] * second * perShare), squash(e[lateness] * second * perShare),
		squash(30 * e[lateness] * second * perWhole),
		squash(e[sending] * perQuick), squash(e[sending] * second * perShare), squash(20 * e[sending] * perLength),
		squash(e[onwardSeconds] * second * perShare), squash(20 * e[onwardSeconds] * perLength),
		squash(2 * e[onwardSpending] * perShare),
		squash(4 * e[spending] * perShare), squash(e[spending] * perShare / 2), squash(30 * e[spending] * perWhole),
		squash(e[rent] * perShare), squash(20 * e[rent] * perWhole), squash(3 * e[fairRent] * perShare),
		squash((e[spending] + e[rent] + e[delay]*fluid.secondRate) * perShare),
		squash(2 * (o.Seconds - quick) * perQuick),
		squash(t.Start * perLength), squash(4 * ((t.Finish+v.tail[task])*perLength - 1)),
		squash(2 * v.load[site] * perLength),
		squash(v.out[task] * (home.spending + home.seconds*second) * perShare),
		squash(loadOf(v.Problem, o) * second * perShare),
		flag(site == v.Device), flag(v.Sites[site].CallBased), flag(v.work[site] == 0),
		flag(site == v.busiest), flag(fluid.chosen[site]),
		squash(10 * v.gain[site]), float32(v.work[site] / (v.placed + tiny)),
		squash(2 * fluid.sites[site].capacity / fluid.best.capacity),
		squash(3 * (fluid.sites[site].speed/fluid.best.speed - 1)),
		squash(3 * fluid.sites[site].rent * fluid.length * perWhole),
	}
}
