package bag

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/effort"
)

const (
	// partners is how many tasks of the other lane a swap looks at.
	partners = 32
	// hot and cold are the first and last temperatures, as shares of the mean task's price.
	hot, cold = 0.02, 0.003
	// aim is how far below the best length the target lies, as a share of the gap to the floor.
	aim = 0.1
	// Penalties change slowly, so that they settle rather than chase each move.
	penaltyRise, penaltyFall = 0.003, 0.0005
)

type annealer struct {
	*Bag
	*pricing
	rng *rand.Rand

	laneOf, index []int32
	members       [][]int32
	load          []float64
	extras        float64
	// penalty is what each lane is charged for a second above the target. It grows while the lane is over.
	penalty []float64
	target  float64
	over    int
	// reach is how many of each task's ranked sites are worth trying.
	reach []int32

	best             []int32
	bestValue        float64
	bestLength, work float64
}

func newAnnealer(b *Bag, m *pricing, rng *rand.Rand) *annealer {
	lanes := len(b.siteOf)
	a := &annealer{
		Bag: b, pricing: m, rng: rng, bestValue: math.Inf(1),
		laneOf: make([]int32, b.tasks), index: make([]int32, b.tasks), reach: make([]int32, b.tasks),
		members: make([][]int32, lanes), load: make([]float64, lanes), penalty: make([]float64, lanes),
	}
	for lane := range a.penalty {
		a.penalty[lane] = a.basePenalty(lane)
	}
	a.fill()
	a.keepIfBest()
	return a
}

func (a *annealer) basePenalty(lane int) float64 {
	return max(a.price[a.siteOf[lane]], 0.01/float64(len(a.siteOf)))
}

func (a *annealer) cell(task, lane int32) int { return int(task)*a.sites + int(a.siteOf[lane]) }

// fill places the tasks, longest first, each where its regret and overload cost least.
func (a *annealer) fill() {
	tasks := make([]int32, a.tasks)
	size := func(task int32) float64 {
		site := a.ranked.At(task)[0]
		return a.price[site] * a.seconds[int(task)*a.sites+int(site)]
	}
	for i := range tasks {
		tasks[i] = int32(i)
	}
	slices.SortStableFunc(tasks, func(x, y int32) int { return cmp.Compare(size(y), size(x)) })
	target := a.unit * float64(a.tasks)
	for _, task := range tasks {
		best := int32(0)
		least := math.Inf(1)
		for _, site := range a.ranked.At(task) {
			loads := a.load[a.firstLane[site]:a.firstLane[site+1]]
			lane := a.firstLane[site] + int32(slices.Index(loads, slices.Min(loads)))
			end := a.load[lane] + a.seconds[a.cell(task, lane)]
			cost := a.regret[a.cell(task, lane)] + max(0, end-target) + 1e-9*end*a.price[site]
			if cost < least {
				best, least = lane, cost
			}
		}
		a.add(task, best)
		target = max(target, a.load[best])
	}
}

func (a *annealer) add(task, lane int32) {
	a.laneOf[task] = lane
	a.index[task] = int32(len(a.members[lane]))
	a.members[lane] = append(a.members[lane], task)
	a.addLoad(lane, a.cell(task, lane), 1)
}

func (a *annealer) remove(task int32) {
	lane := a.laneOf[task]
	members := a.members[lane]
	last := members[len(members)-1]
	members[a.index[task]] = last
	a.index[last] = a.index[task]
	a.members[lane] = members[:len(members)-1]
	a.addLoad(lane, a.cell(task, lane), -1)
}

func (a *annealer) addLoad(lane int32, cell int, sign float64) {
	if a.load[lane] > a.target {
		a.over--
	}
	a.extras += sign * a.extra[cell]
	a.load[lane] += sign * a.seconds[cell]
	if a.load[lane] > a.target {
		a.over++
	}
}

// keepIfBest keeps the assignment if it is the best so far, and then aims lower.
func (a *annealer) keepIfBest() {
	length := slices.Max(a.load)
	a.work += float64(len(a.load)) / 8
	if length+a.extras >= a.bestValue*(1-1e-12) {
		return
	}
	a.best = append(a.best[:0], a.laneOf...)
	a.bestValue = length + a.extras
	a.bestLength = length
	gap := a.bestValue - a.floor
	a.target = length - aim*min(gap, 0.2*length)
	a.over = 0
	for _, load := range a.load {
		if load > a.target {
			a.over++
		}
	}
	a.work += float64(a.tasks) / 8
}

// narrow stops trying sites whose regret the temperature could not overcome.
func (a *annealer) narrow(temperature float64) {
	most := min(a.bestValue-a.floor, max(20*temperature, (a.bestValue-a.floor)/4))
	for task := range int32(a.tasks) {
		ranked := a.ranked.At(task)
		reach := 1
		for reach < len(ranked) && a.regret[int(task)*a.sites+int(ranked[reach])] <= most {
			reach++
		}
		a.reach[task] = int32(reach)
	}
	a.work += float64(a.tasks)
}

// adjustPenalties raises the penalty of each overloaded lane, and lowers those of the others.
func (a *annealer) adjustPenalties() {
	for lane, load := range a.load {
		if base := a.basePenalty(lane); load > a.target {
			a.penalty[lane] = min(a.penalty[lane]*(1+penaltyRise), 1000*base)
		} else {
			a.penalty[lane] = max(a.penalty[lane]*(1-penaltyFall), base/5)
		}
	}
}

func (a *annealer) run(budget effort.Budget) []int32 {
	temperature := 0.0
	for round := 0; a.bestValue > a.floor*(1+1e-9); round++ {
		if round%16 == 0 {
			used := budget.Used(int64(a.work))
			if used >= 1 {
				break
			}
			temperature = a.unit * hot * math.Pow(cold/hot, used)
		}
		if round%max(256, a.tasks/8) == 0 {
			a.narrow(temperature)
		}
		for range max(64, 4*len(a.load)) {
			a.step(temperature)
		}
		a.adjustPenalties()
	}
	return a.best
}

func positivePart(x float64) float64 { return (x + math.Abs(x)) / 2 }

// step moves a random task to another lane, alone or in exchange for the task there that suits best.
func (a *annealer) step(temperature float64) {
	a.work += 3
	task := a.rng.Int32N(int32(a.tasks))
	site := a.ranked.At(task)[a.rng.Int32N(a.reach[task])]
	from := a.laneOf[task]
	to := a.firstLane[site]
	if lanes := a.firstLane[site+1] - to; lanes > 1 {
		to += a.rng.Int32N(lanes)
	}
	if from == to {
		return
	}
	here := a.cell(task, from)
	there := a.cell(task, to)
	penaltyFrom, penaltyTo := a.penalty[from], a.penalty[to]
	overFrom := a.load[from] - a.target
	overTo := a.load[to] - a.target
	base := a.regret[there] - a.regret[here] - penaltyFrom*positivePart(overFrom) - penaltyTo*positivePart(overTo)
	limit := temperature * a.rng.ExpFloat64()
	overFrom -= a.seconds[here]
	overTo += a.seconds[there]

	partner := int32(-1)
	least := penaltyFrom*positivePart(overFrom) + penaltyTo*positivePart(overTo)
	others := a.members[to]
	if len(others) > partners {
		others = others[a.rng.IntN(len(others)-partners+1):][:partners]
	}
	fromSite := int(a.siteOf[from])
	for _, other := range others {
		row := int(other) * a.sites
		change := a.regret[row+fromSite] - a.regret[row+int(site)]
		if change >= least {
			continue
		}
		change += penaltyFrom*positivePart(overFrom+a.seconds[row+fromSite]) +
			penaltyTo*positivePart(overTo-a.seconds[row+int(site)])
		if change < least {
			partner, least = other, change
		}
	}
	a.work += float64(len(others)) / 4
	if base+least > limit {
		return
	}
	a.remove(task)
	a.add(task, to)
	if partner >= 0 {
		a.remove(partner)
		a.add(partner, from)
	}
	a.work += 4
	if a.load[from] < a.bestLength && a.load[to] < a.bestLength || a.over == 0 {
		a.keepIfBest()
	}
}
