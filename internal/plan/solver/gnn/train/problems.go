package train

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// stages is the length of the curriculum.
const stages = 3

// Source draws a problem for a stage of the curriculum, from 0 for the smallest.
type Source func(stage int, dice *rand.Rand) (*model.Problem, error)

func between(dice *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, dice.Float64())
}

func oneOf[T any](dice *rand.Rand, values ...T) T { return values[dice.IntN(len(values))] }

// drawGoal is most often one of those that --prefer names.
func drawGoal(dice *rand.Rand) (schedule.Goal, error) {
	if dice.IntN(5) == 0 {
		return schedule.Goal{Weights: schedule.Figures{Time: 0.01 + dice.ExpFloat64(), Energy: dice.ExpFloat64(), Cost: dice.ExpFloat64()}}, nil
	}
	weights, err := schedule.Prefer(oneOf(dice, "balanced", "balanced", "balanced", "time", "energy", "cost"))
	return schedule.Goal{Weights: weights}, err
}

// Own draws from given problems, the smaller ones in the early stages. With anyGoal, each draw has
// weights of its own.
func Own(problems []*model.Problem, anyGoal bool) Source {
	problems = slices.SortedStableFunc(slices.Values(problems), func(a, b *model.Problem) int { return cmp.Compare(a.Tasks(), b.Tasks()) })
	return func(stage int, dice *rand.Rand) (*model.Problem, error) {
		p := problems[dice.IntN((len(problems)*(stage+1)+stages-1)/stages)]
		if !anyGoal {
			return p, nil
		}
		goal, err := drawGoal(dice)
		if err != nil {
			return nil, err
		}
		return p.WithGoal(goal)
	}
}

// Generated draws a workflow, a platform and a goal.
func Generated(stage int, dice *rand.Rand) (*model.Problem, error) {
	sizes := [stages][2]float64{{10, 30}, {15, 80}, {20, 250}}[stage]
	opts := generate.Options{Tasks: int(between(dice, sizes[0], sizes[1])), Seed: dice.Uint64(), Runtime: between(dice, 2, 200)}
	opts.Size = opts.Runtime * between(dice, 2e4, 5e6)
	w, err := generate.Workflow(oneOf(dice, "staged", "staged", "staged", "staged", "staged", "montage", "montage", "layered", "fork-join", "bag"), opts)
	if err != nil {
		return nil, err
	}
	constrain(w, dice)
	g, err := w.Graph()
	if err != nil {
		return nil, err
	}
	goal, err := drawGoal(dice)
	if err != nil {
		return nil, err
	}
	return model.Compile(g, drawPlatform(dice), goal)
}

// constrain now and then pins a few tasks to the device, pairs some, or gives some more cores.
func constrain(w *workflow.Workflow, dice *rand.Rand) {
	pins := dice.IntN(5) == 0
	pairs := dice.IntN(8) == 0
	cores := dice.IntN(8) == 0
	for i := range w.Tasks {
		if t := &w.Tasks[i]; pins && (dice.IntN(15) == 0 || i == len(w.Tasks)-1) {
			t.Where = []string{"device"}
		} else if pairs && i > 0 && dice.IntN(6) == 0 {
			t.SameSiteAs = w.Tasks[dice.IntN(i)].ID
		} else if cores && dice.IntN(3) == 0 {
			t.Cores = oneOf(dice, 2.0, 4)
		}
	}
}

func drawPlatform(dice *rand.Rand) *platform.Platform {
	own := platform.NewSite("own", platform.Device)
	own.Cores, own.Up, own.Latency = oneOf(dice, 2.0, 4, 4, 8), between(dice, 2e6, 1.2e8), between(dice, 0.001, 0.03)
	own.Down, own.Power.Idle = own.Up*between(dice, 1, 6), between(dice, 4, 16)
	own.Power.Busy, own.Power.Transfer = own.Power.Idle*between(dice, 3, 9), own.Power.Idle*between(dice, 1.1, 2)
	p := &platform.Platform{Sites: []platform.Site{own}}
	if dice.IntN(4) == 0 {
		p.Network = platform.Ideal
		p.Accounting = platform.PerTask
	} else if dice.IntN(8) == 0 {
		p.Network = platform.Ideal
	}
	egress := oneOf(dice, 0, between(dice, 0.02, 0.15))
	coreHour := between(dice, 0.012, 0.05)
	for i := range oneOf(dice, 0, 1, 2, 2, 3, 4, 5, 6) {
		vm := platform.NewSite(fmt.Sprint("vm", i), platform.VM)
		vm.Cores, vm.Speed, vm.Startup = oneOf(dice, 2.0, 4, 4, 8, 8, 16), between(dice, 0.9, 2.2), between(dice, 0.01, 0.1)
		vm.Up, vm.Latency, vm.Direct = between(dice, 6e7, 3e8), 0.001, dice.IntN(10) > 0
		vm.Down, vm.Price = vm.Up, platform.Price{PerHour: coreHour * vm.Cores * vm.Speed * between(dice, 0.7, 1.4), PerGBOut: egress}
		if dice.IntN(12) == 0 {
			vm.Boot = between(dice, 5, 90)
		}
		p.Sites = append(p.Sites, vm)
	}
	functions := oneOf(dice, 0, 1, 1, 1, 2, 3)
	if len(p.Sites) == 1 {
		functions = max(1, functions)
	}
	for i := range functions {
		fn := platform.NewSite(fmt.Sprint("fn", i), platform.Function)
		fn.Cores, fn.Speed, fn.Startup = 1/float64(1+i), between(dice, 0.7, 1.3), 0.02
		fn.Memory, fn.Timeout, fn.Concurrency = 2e9*fn.Cores, 900, oneOf(dice, 8, 16, 50, 100, 1000)
		fn.ColdStart, fn.KeepWarm, fn.Up, fn.Latency = between(dice, 0.2, 3), oneOf(dice, 0.0, 100, 600), between(dice, 3e7, 1.5e8), 0.02
		fn.Down, fn.Price = fn.Up, platform.Price{PerCall: 2e-7, PerGBSecond: between(dice, 1e-5, 2.5e-5)}
		p.Sites = append(p.Sites, fn)
	}
	if functions > 0 {
		store := platform.NewSite("bucket", platform.Store)
		store.Latency = 0.01
		store.Price.PerGBOut = egress
		p.Sites = append(p.Sites, store)
	}
	return p
}
