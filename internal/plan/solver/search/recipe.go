package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// taste is how a list scheduler chooses among a task's options.
type taste struct {
	// rates are the objective's, raised on the figures that have limits.
	rates schedule.Figures
	// haste is what a second of the task's own finish is worth, as a share of a second of the run.
	haste float64
	// target is a length for the plan. Each second by which a task would push the plan past it
	// counts in full. 0 sets none.
	target float64
	// rent is the share of a VM's rent that a task is charged for the cores that it holds.
	rent float64
	// traffic is what a second of waiting for files counts, over and above the delay.
	traffic float64
}

// price is what a trial of an option seems to cost.
func (s *shape) price(t *taste, task int32, o *model.Option, trial model.Trial) float64 {
	site := &s.Sites[o.Site]
	seconds := t.haste*trial.Done + t.traffic*trial.Sending
	if late := max(trial.Done, trial.Finish+s.tail[task]) - t.target; t.target > 0 && late > 0 {
		seconds += late
	}
	cost := trial.Added.Cost - trial.Rent + t.rent*site.Rent*o.Share/site.Cores*o.Seconds
	return t.rates.Dot(schedule.Figures{Time: seconds, Energy: trial.Added.Energy + s.IdleWatts*seconds, Cost: cost})
}

// steer draws rates for a taste. A limit acts as an extra weight whose size is not known beforehand.
func (s *shape) steer(dice *rand.Rand) schedule.Figures {
	raise := func(rate, limit, reference float64) float64 {
		if math.IsInf(limit, 1) || reference == 0 {
			return rate
		}
		return rate + logUniform(dice, 0.01, 100)/reference
	}
	return schedule.Figures{
		Time:   raise(s.Rates.Time, s.Caps.Time, s.Reference.Time),
		Energy: raise(s.Rates.Energy, s.Caps.Energy, s.Reference.Energy),
		Cost:   raise(s.Rates.Cost, s.Caps.Cost, s.Reference.Cost),
	}
}

// recipe is a whole list scheduler. One change to it moves many tasks together, which lets the
// search open or close a site, or move a kind, and still get a sensible plan.
type recipe struct {
	taste
	// closed marks sites that are not used; barred, for each kind and site, those closed to that kind.
	closed, barred []bool
	order          ordering
}

// ordering says in which order tasks are taken.
type ordering struct {
	// links scales the time of transfers in the ranks.
	links float64
	// noise is how far runtimes are shaken in the ranks, by dice from seed.
	noise float64
	seed  uint64
	// depth is how much tasks that feed one another are kept together: at 0 they go by rank alone,
	// and near 1 each part of the graph is finished before the next is begun.
	depth float64
}

func (s *shape) firstRecipe(t taste) recipe {
	return recipe{taste: t, order: ordering{links: 1}, closed: make([]bool, len(s.Sites)), barred: make([]bool, s.kinds.Len()*len(s.Sites))}
}

// cook follows a recipe. The candidate has no solution if abandon stopped it.
func (s *shape) cook(e *model.Evaluator, r *recipe, abandon func() bool) candidate {
	e.Work += sortWork * int64(s.Tasks())
	return s.cookPart(e, r, s.order(r.order), abandon)
}

// cookPart follows a recipe for the given tasks, which must include their own parents.
func (s *shape) cookPart(e *model.Evaluator, r *recipe, tasks []int32, abandon func() bool) candidate {
	solution := list.Build(e, list.Rule{
		Order: tasks, Abandon: abandon,
		Allow: func(task, option int32) bool {
			site := int(s.Options[option].Site)
			return !r.closed[site] && !r.barred[int(s.kind[task])*len(s.Sites)+site]
		},
		Rank: func(task int32, o *model.Option, trial model.Trial) list.Key {
			return list.Key{s.price(&r.taste, task, o, trial), trial.Done}
		},
	})
	return candidate{solution, e.Score()}
}

// sortWork is the work, for each task, of ranking and sorting them.
const sortWork = 15

func (s *shape) order(o ordering) []int32 {
	lengths := slices.Clone(s.mean)
	dice := rand.New(rand.NewPCG(o.seed, 0))
	for task := range lengths {
		lengths[task] *= math.Exp(o.noise * dice.NormFloat64())
	}
	ranks := list.Ranks(s.Problem, lengths, o.links*s.latency, o.links*s.perByte)
	order := list.ByRank(s.Problem, ranks)
	if o.depth == 0 {
		return order
	}
	// Both positions put parents first, so any blend of them does.
	for i, task := range order {
		ranks[task] = -(1 - o.depth) * float64(i)
	}
	for i, task := range s.depthFirst(order) {
		ranks[task] -= o.depth * float64(i)
	}
	return list.ByRank(s.Problem, ranks)
}

// depthFirst reorders tasks so that each is followed by the children that it makes ready, and
// tasks with no parents by the others that share their largest input or a child.
func (s *shape) depthFirst(order []int32) []int32 {
	g := s.Graph
	position := make([]int32, len(order))
	waiting := make([]int32, len(order))
	for i, task := range order {
		position[task], waiting[task] = int32(i), int32(len(g.Parents(task)))
	}
	const taken = -1
	out := make([]int32, 0, len(order))
	var stack []int32
	push := func(task int32) {
		if waiting[task] == 0 {
			waiting[task] = taken
			stack = append(stack, task)
		}
	}
	for _, root := range order {
		group := []int32{root}
		if bundle := s.largestInput(root); waiting[root] == 0 && bundle != model.None {
			group = s.Readers.At(bundle)
		}
		for _, task := range group {
			push(task)
		}
		for sorted := 0; len(stack) > 0; {
			slices.SortFunc(stack[sorted:], func(a, b int32) int { return int(position[b] - position[a]) })
			task := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			out = append(out, task)
			sorted = len(stack)
			for _, child := range g.Children(task) {
				waiting[child]--
				push(child)
			}
		}
	}
	return out
}

func (s *shape) largestInput(task int32) int32 {
	largest := model.None
	for _, bundle := range s.Reads.At(task) {
		if largest == model.None || s.Bundles[bundle].Bytes > s.Bundles[largest].Bytes {
			largest = bundle
		}
	}
	return largest
}

func logUniform(dice *rand.Rand, least, most float64) float64 {
	return least * math.Pow(most/least, dice.Float64())
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

// vary returns a recipe that differs a little from one whose plan has the given length.
func (s *shape) vary(r recipe, length float64, dice *rand.Rand) recipe {
	r.closed, r.barred = slices.Clone(r.closed), slices.Clone(r.barred)
	if dice.IntN(4) == 0 {
		r.rates = s.steer(dice)
	}
	for changes := 1 + dice.IntN(2); changes > 0; changes-- {
		site := pick(dice, s.workers...)
		switch dice.IntN(12) {
		case 0, 1, 2, 3:
			r.closed[site] = !r.closed[site]
		case 4, 5:
			i := int(s.kind[dice.IntN(s.Tasks())])*len(s.Sites) + int(site)
			if dice.IntN(2) == 0 {
				i = dice.IntN(s.kinds.Len())*len(s.Sites) + int(site)
			}
			r.barred[i] = !r.barred[i]
		case 6:
			r.haste = logUniform(dice, 0.1/float64(s.Tasks()), 3)
		case 7:
			r.target = pick(dice, 0.0, 1, 1, 1) * min(s.Caps.Time, length*(0.7+0.35*dice.Float64()))
		case 8:
			r.rent = pick(dice, 0, 1, dice.Float64())
		case 9:
			r.traffic = pick(dice, 0, logUniform(dice, 0.01, 3))
		case 10:
			r.order.depth = pick(dice, 0, 0, 0.999, dice.Float64())
		case 11:
			r.order.links, r.order.noise, r.order.seed = pick(dice, 0, 1, 1, 3*dice.Float64()), pick(dice, 0, logUniform(dice, 0.01, 0.5)), dice.Uint64()
		}
	}
	return r
}
