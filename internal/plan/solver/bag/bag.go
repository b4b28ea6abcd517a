// Package bag is the fast path for independent tasks. With no edges, order does not matter and a
// plan is only a load on each core, so a move costs a few additions rather than an evaluation.
//
// It first prices each site's time as the linear relaxation would. The prices tell which few sites
// are worth trying for each task. It then anneals moves and swaps among those, under a penalty on
// any load above a target that is always a little below the best length so far.
package bag

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/platform"
)

// maxLanes bounds the cores and instances that are worth modelling one by one.
const maxLanes = 2048

// Bag is a problem restated as tasks on lanes, each of which runs one task at a time.
type Bag struct {
	problem *model.Problem
	tasks   int
	sites   int
	// seconds and extra are for each task and site: its time there, +Inf if it cannot run, and
	// what else it adds to the objective, as seconds of the run.
	seconds, extra []float64
	// firstLane says where each site's lanes start; siteOf is each lane's site.
	firstLane, siteOf []int32
	// Exact says that nothing is left out, so that the evaluator agrees with this view.
	Exact bool
}

// New restates a problem, or returns nil if it is not a bag of tasks that each fill one lane.
func New(p *model.Problem) *Bag {
	n := p.Tasks()
	sites := len(p.Sites)
	if p.Groups.Len() > 0 || p.SecondRate() == 0 || n*sites > 20_000_000 {
		return nil
	}
	b := &Bag{problem: p, tasks: n, sites: sites, Exact: len(p.Bundles) == 0}
	for task := range int32(n) {
		if len(p.Graph.Parents(task)) > 0 {
			return nil
		}
	}
	b.seconds = slices.Repeat([]float64{math.Inf(1)}, n*sites)
	b.extra = make([]float64, n*sites)
	for site := range int32(sites) {
		b.firstLane = append(b.firstLane, int32(len(b.siteOf)))
		lanes, ok := b.addSite(site)
		if !ok || len(b.siteOf)+lanes > maxLanes {
			return nil
		}
		b.siteOf = append(b.siteOf, slices.Repeat([]int32{site}, lanes)...)
	}
	b.firstLane = append(b.firstLane, int32(len(b.siteOf)))
	return b
}

// addSite fills in a site's column and returns its lanes. It fails where tasks differ in share.
func (b *Bag) addSite(site int32) (lanes int, ok bool) {
	p := b.problem
	s := &b.problem.Sites[site]
	var share float64
	var largestNeeds platform.Resources
	for task := range int32(b.tasks) {
		option := p.OptionAt(task, site)
		if option == model.None {
			continue
		}
		o := &p.Options[option]
		if share != 0 && o.Share != share {
			return 0, false
		}
		share = o.Share
		largestNeeds = largestNeeds.Max(p.Needs(task))
		seconds := o.Seconds
		cost := o.Cost + s.Rent*o.Seconds*share/s.Cores
		if s.KeepWarm == 0 {
			seconds += s.ColdStart
			cost += s.ColdCost
		}
		i := int(task)*b.sites + int(site)
		b.seconds[i] = seconds
		b.extra[i] = (p.Rates.Energy*o.Energy + p.Rates.Cost*cost) / p.SecondRate()
	}
	if share == 0 {
		return 0, true
	}
	fit := math.Floor(s.Cores/share + 1e-9)
	if s.CallBased {
		fit = float64(s.Concurrency)
	}
	fit, suppliesLast := p.LimitLanes(site, fit)
	plainMachine := !s.CallBased && s.Rent == 0 && s.Boot == 0 && len(s.Tiers) < 2
	onlyLanesRunOut := suppliesLast && largestNeeds.Times(fit).Within(s.Capacity())
	b.Exact = b.Exact && plainMachine && onlyLanesRunOut
	return int(min(fit, float64(b.tasks))), true
}

// Solve returns a solution from each of its side-by-side runs.
func (b *Bag) Solve(budget effort.Budget, seed uint64) []*model.Solution {
	m := b.findPrices(budget.Take(0.15))
	solutions := make([]*model.Solution, budget.Width(2))
	budget.Share(len(solutions), func(i int, part effort.Budget) {
		a := newAnnealer(b, m, rand.New(rand.NewPCG(seed, uint64(i))))
		solutions[i] = b.solution(a.run(part))
	})
	return solutions
}

// solution lists the tasks by their start on their lanes, so that the evaluator does no worse.
func (b *Bag) solution(laneOf []int32) *model.Solution {
	s := b.problem.NewSolution()
	starts := make([]float64, b.tasks)
	loads := make([]float64, len(b.siteOf))
	for task, lane := range laneOf {
		site := b.siteOf[lane]
		s.Choice[task] = b.problem.OptionAt(int32(task), site)
		starts[task] = loads[lane]
		loads[lane] += b.seconds[task*b.sites+int(site)]
	}
	slices.SortStableFunc(s.Order, func(x, y int32) int { return cmp.Compare(starts[x], starts[y]) })
	return s
}
