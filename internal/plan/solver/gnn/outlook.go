package gnn

import (
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// tiny keeps ratios finite where a time or a price is 0.
const tiny = 1e-12

// outlook treats the work as a fluid that sites share by their capacity. That gives, in closed form,
// the scales by which features are divided, and a rough worth of each site.
type outlook struct {
	// bands sum the levels of the graph whose width has the same power of two.
	bands [24]struct{ longest, work float64 }
	work  float64
	// sites is by site, with no capacity for one that runs nothing.
	sites []pool
	// secondRate is what a second of the whole run adds to the objective.
	secondRate float64

	// chosen marks a good set of sites, and best is their pool.
	chosen            []bool
	best              pool
	length, objective float64
}

// pool is a set of sites. Work is in core-seconds at speed 1, and money in units of the objective.
type pool struct {
	capacity, speed, rent, boot float64
	// spending and moving are what all the work would take on each site, weighted by its capacity.
	spending, moving float64
}

func (a pool) with(b pool) pool {
	return pool{a.capacity + b.capacity, max(a.speed, b.speed), a.rent + b.rent, max(a.boot, b.boot), a.spending + b.spending, a.moving + b.moving}
}

func (o *outlook) estimate(p pool) (length, objective float64) {
	for _, band := range o.bands {
		if band.work > 0 {
			length += max(band.longest/p.speed, band.work/p.capacity)
		}
	}
	length += p.boot + p.moving/p.capacity + tiny
	return length, (o.secondRate+p.rent)*length + p.spending/p.capacity + tiny
}

// toll is what a byte takes on its way, in seconds and in the objective's energy and money.
type toll struct{ seconds, spending float64 }

// tollOf goes by the direct hop or, for lack of one, through the device.
func tollOf(p *model.Problem, from, to int32) toll {
	if from == model.None || to == model.None || p.Sites[from].Place == p.Sites[to].Place {
		return toll{}
	}
	if h := p.Hop(p.Sites[from].Place, p.Sites[to].Place); h.Exists {
		return toll{1 / h.Rate, p.Rates.Energy*h.Energy + p.Rates.Cost*h.Cost}
	}
	if from == p.Device || to == p.Device {
		return toll{}
	}
	first := tollOf(p, from, p.Device)
	second := tollOf(p, p.Device, to)
	return toll{first.seconds + second.seconds, first.spending + second.spending}
}

func spendingOf(p *model.Problem, o *model.Option) float64 {
	return p.Rates.Energy*o.Energy + p.Rates.Cost*o.Cost
}

// loadOf is the seconds of its whole site that an option takes.
func loadOf(p *model.Problem, o *model.Option) float64 {
	if s := &p.Sites[o.Site]; !s.IsFunction {
		return o.Seconds * o.Share / s.Cores
	}
	return o.Seconds / float64(p.Sites[o.Site].Concurrency)
}

func newOutlook(p *model.Problem, g *shape) *outlook {
	o := &outlook{secondRate: p.SecondRate(), sites: make([]pool, len(p.Sites)), chosen: make([]bool, len(p.Sites))}
	width := 0.0
	for _, level := range g.levels {
		band := &o.bands[min(len(o.bands)-1, max(0, int(math.Log2(level.work/level.longest))))]
		band.longest = band.longest + level.longest
		band.work = band.work + level.work
		o.work, width = o.work+level.work, width+level.work*level.work/level.longest
	}
	width /= o.work
	sums := make([]struct{ base, work, seconds, load, spending float64 }, len(p.Sites))
	for task := range int32(p.Tasks()) {
		options := p.OptionsOf(task)
		for i := range options {
			if x := &options[i]; i+1 == len(options) || options[i+1].Site != x.Site {
				s := &sums[x.Site]
				s.base, s.work = s.base+g.base[task], s.work+g.base[task]*p.Task(task).MaxCores()
				s.seconds, s.load, s.spending = s.seconds+x.Seconds+tiny, s.load+loadOf(p, x)+tiny, s.spending+spendingOf(p, x)
			}
		}
	}
	for i, s := range sums {
		if site := &p.Sites[i]; s.work > 0 {
			out := tollOf(p, p.Device, int32(i))
			back := tollOf(p, int32(i), p.Device)
			capacity := min(s.work/s.load, width*s.base/s.seconds)
			o.sites[i] = pool{
				capacity: capacity, speed: s.base / s.seconds, rent: p.Rates.Cost * site.Rent, boot: site.Boot + site.ColdStart,
				spending: capacity * (s.spending*o.work/s.work + g.supplied*out.spending + g.results*back.spending),
				moving:   capacity * (g.supplied*out.seconds + g.results*back.seconds),
			}
		}
	}
	o.choose()
	return o
}

// choose adds the site that helps most, for as long as one does.
func (o *outlook) choose() {
	for o.objective = math.Inf(1); ; {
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
		o.chosen[next], o.best = true, o.best.with(o.sites[next])
	}
}
