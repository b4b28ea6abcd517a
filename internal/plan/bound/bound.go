// Package bound proves floors under the objective of every valid plan, whatever its routes.
//
// It is a branch and bound. A plan's length, and the time for which each VM is paid, rule options out and set how much
// each site and link can do. So the plans are divided into regions by those, by the options of long tasks and by the
// starts of joints (splitter.go). Each region gets a floor from a linear relaxation, and the one with the lowest is
// refined until the effort is spent (search.go). That lowest floor is the bound.
//
// Like VMs are one site here, with the cores, the bandwidth and the rent of them all.
package bound

import (
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/schedule"
)

// maxOptions is the largest problem that gets the relaxation; past it, the simple floors stand.
const maxOptions = 300_000

// Prover finds floors for one workflow on one platform, under any goal.
type Prover struct {
	floors *floors
	// alone holds the simple floors when only time counts.
	alone simple
	// supplied is the time for which the scarcest named resource is needed.
	supplied float64
}

// New does the part of the work that no goal changes.
func New(p *model.Problem) *Prover { return newProver(p, maxCells) }

func newProver(p *model.Problem, maxCells int) *Prover {
	f := newFloors(p.Merged().Relaxed(), maxCells)
	return &Prover{floors: f, alone: f.findSimple(schedule.Figures{}, 1), supplied: f.suppliedLength()}
}

// Shortest is a floor under the length of every plan.
func (pr *Prover) Shortest() float64 { return max(pr.alone.span, pr.alone.priced, pr.supplied) }

// Lower returns a floor under rates · figures for every plan that keeps to the caps. Where there
// is no such plan, the floor may be anything up to +Inf.
func (pr *Prover) Lower(budget effort.Budget, rates, caps schedule.Figures) float64 {
	p := *pr.floors.Problem
	p.Rates = rates
	p.Caps = caps
	f := *pr.floors
	f.Problem = &p
	shortest := pr.Shortest()
	longest := caps.Time
	if p.IdleWatts > 0 {
		longest = min(longest, caps.Energy/p.IdleWatts)
	}
	longest *= 1 + 1e-9
	if shortest > longest {
		return math.Inf(1)
	}
	quick := f.findSimple(rates, p.SecondRate())
	least := quick.priced
	if len(p.Options) <= maxOptions {
		least = max(least, f.withinDeadline(rates, longest))
	}
	from := func(length float64) float64 { return max(least, p.SecondRate()*length+quick.spent) }
	if len(p.Options) > maxOptions || shortest == 0 || budget.Used(int64(len(p.Options))*setUpWork) >= 1 {
		return from(shortest)
	}
	whole := wholeRegion(&f, interval{shortest, longest}, from(shortest))
	s := &search{
		relaxation: newRelaxation(&f, pr.alone.prices, whole), budget: budget, work: int64(len(p.Options)) * setUpWork,
		regions:     []*region{whole},
		simpleFloor: from, prices: quick.prices,
	}
	return s.run()
}

// setUpWork is the work of preparing the relaxation, for each option.
const setUpWork = 100
