package gnn

import (
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// tiny keeps ratios finite where a time or a price is 0.
const tiny = 1e-12

// fluidModel treats the work as a fluid that sites share by their capacity. That gives, in closed form,
// the scales by which features are divided, and a rough worth of each site.
type fluidModel struct {
	// bands sum the levels of the graph whose width has the same power of two.
	bands [24]struct{ longest, work float64 }
	work  float64
	// sites is by site, with no capacity for one that runs nothing.
	sites []siteSet
	// secondRate is what a second of the whole run adds to the objective.
	secondRate float64

	// chosen marks a good set of sites, and best is their sum.
	chosen            []bool
	best              siteSet
	length, objective float64
}

// siteSet sums up some sites. Work is in core-seconds at speed 1, and money in units of the objective.
type siteSet struct {
	capacity, speed, rent, boot float64
	// spending and moving are what all the work would take on each site, weighted by its capacity.
	spending, moving float64
}

func (a siteSet) with(b siteSet) siteSet {
	return siteSet{
		capacity: a.capacity + b.capacity, speed: max(a.speed, b.speed),
		rent: a.rent + b.rent, boot: max(a.boot, b.boot),
		spending: a.spending + b.spending, moving: a.moving + b.moving,
	}
}

func (o *fluidModel) estimate(p siteSet) (length, objective float64) {
	for _, band := range o.bands {
		if band.work > 0 {
			length += max(band.longest/p.speed, band.work/p.capacity)
		}
	}
	length += p.boot + p.moving/p.capacity + tiny
	return length, (o.secondRate+p.rent)*length + p.spending/p.capacity + tiny
}

// byteCost is what a byte takes on its way, in seconds and in the objective's energy and money.
type byteCost struct{ seconds, spending float64 }

// byteCostOf goes by the direct hop or, for lack of one, through the device.
func byteCostOf(p *model.Problem, from, to int32) byteCost {
	if from == model.None || to == model.None || p.SameFiles(p.Sites[from].Place, p.Sites[to].Place) {
		return byteCost{}
	}
	if h := p.Hop(p.Sites[from].Place, p.Sites[to].Place); h.Exists {
		return byteCost{1 / h.Rate, p.Rates.Energy*h.Energy + p.Rates.Cost*h.Cost}
	}
	if from == p.Device || to == p.Device {
		return byteCost{}
	}
	first := byteCostOf(p, from, p.Device)
	second := byteCostOf(p, p.Device, to)
	return byteCost{first.seconds + second.seconds, first.spending + second.spending}
}

func spendingOf(p *model.Problem, o *model.Option) float64 {
	return p.Rates.Energy*o.Energy + p.Rates.Cost*o.Cost
}

// loadOf is the seconds of its whole site that an option takes.
func loadOf(p *model.Problem, o *model.Option) float64 {
	if s := &p.Sites[o.Site]; !s.CallBased {
		return o.Seconds * o.Share / s.Cores
	}
	return o.Seconds / float64(p.Sites[o.Site].Concurrency)
}

func newFluidModel(p *model.Problem, g *graphStats) *fluidModel {
	o := &fluidModel{
		secondRate: p.SecondRate(),
		sites:      make([]siteSet, len(p.Sites)),
		chosen:     make([]bool, len(p.Sites)),
	}
	width := 0.0
	for _, level := range g.levels {
		band := &o.bands[min(len(o.bands)-1, max(0, int(math.Log2(level.work/level.longest))))]
		band.longest += level.longest
		band.work += level.work
		o.work += level.work
		width += level.work * level.work / level.longest
	}
	width /= o.work
	sums := make([]struct{ base, work, seconds, load, spending float64 }, len(p.Sites))
	for task := range int32(p.Tasks()) {
		options := p.OptionsOf(task)
		for i := range options {
			if x := &options[i]; i+1 == len(options) || options[i+1].Site != x.Site {
				s := &sums[x.Site]
				s.base += g.base[task]
				s.work += g.base[task] * p.Task(task).MaxCores()
				s.seconds = s.seconds + x.Seconds + tiny
				s.load = s.load + loadOf(p, x) + tiny
				s.spending += spendingOf(p, x)
			}
		}
	}
	for i, s := range sums {
		if site := &p.Sites[i]; s.work > 0 {
			out := byteCostOf(p, p.Device, int32(i))
			back := g.delivering(p, int32(i))
			capacity := min(s.work/s.load, width*s.base/s.seconds)
			o.sites[i] = siteSet{
				capacity: capacity,
				speed:    s.base / s.seconds,
				rent:     p.Rates.Cost * site.Rent,
				boot:     site.Boot + site.ColdStart,
				spending: capacity * (s.spending*o.work/s.work + g.supplied*out.spending + back.spending),
				moving:   capacity * (g.supplied*out.seconds + back.seconds),
			}
		}
	}
	o.choose()
	return o
}

// choose adds the site that helps most, for as long as one does.
func (o *fluidModel) choose() {
	o.objective = math.Inf(1)
	for {
		next := -1
		for site, p := range o.sites {
			if p.capacity > 0 && !o.chosen[site] {
				if length, objective := o.estimate(o.best.with(p)); objective < o.objective {
					next = site
					o.length = length
					o.objective = objective
				}
			}
		}
		if next < 0 {
			return
		}
		o.chosen[next] = true
		o.best = o.best.with(o.sites[next])
	}
}
