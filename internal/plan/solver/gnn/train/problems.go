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
type Source func(stage int, rng *rand.Rand) (*model.Problem, error)

func between(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

func oneOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

// drawGoal is most often one of those that --prefer names.
func drawGoal(rng *rand.Rand) (schedule.Goal, error) {
	if rng.IntN(5) == 0 {
		weights := schedule.Figures{Time: 0.01 + rng.ExpFloat64(), Energy: rng.ExpFloat64(), Cost: rng.ExpFloat64()}
		return schedule.Goal{Weights: weights}, nil
	}
	weights, err := schedule.Prefer(oneOf(rng, "balanced", "balanced", "balanced", "time", "energy", "cost"))
	return schedule.Goal{Weights: weights}, err
}

// Own draws from given problems, the smaller ones in the early stages. With anyGoal, each draw has
// weights of its own.
func Own(problems []*model.Problem, anyGoal bool) Source {
	bySize := func(a, b *model.Problem) int { return cmp.Compare(a.Tasks(), b.Tasks()) }
	problems = slices.SortedStableFunc(slices.Values(problems), bySize)
	return func(stage int, rng *rand.Rand) (*model.Problem, error) {
		p := problems[rng.IntN((len(problems)*(stage+1)+stages-1)/stages)]
		if !anyGoal {
			return p, nil
		}
		goal, err := drawGoal(rng)
		if err != nil {
			return nil, err
		}
		return p.WithGoal(goal)
	}
}

// Generated draws a workflow, a platform and a goal.
func Generated(stage int, rng *rand.Rand) (*model.Problem, error) {
	sizes := [stages][2]float64{{10, 30}, {15, 80}, {20, 250}}[stage]
	opts := generate.Options{
		Tasks:   int(between(rng, sizes[0], sizes[1])),
		Seed:    rng.Uint64(),
		Runtime: between(rng, 2, 200),
	}
	opts.Size = opts.Runtime * between(rng, 2e4, 5e6)
	shapes := []string{
		"staged", "staged", "staged", "staged", "staged", "montage", "montage", "layered", "fork-join", "bag",
	}
	w, err := generate.Workflow(oneOf(rng, shapes...), opts)
	if err != nil {
		return nil, err
	}
	constrain(w, rng)
	g, err := w.Graph()
	if err != nil {
		return nil, err
	}
	goal, err := drawGoal(rng)
	if err != nil {
		return nil, err
	}
	return model.Compile(g, drawPlatform(rng), goal)
}

// constrain now and then pins a few tasks to the device, pairs some, or gives some more cores.
func constrain(w *workflow.Workflow, rng *rand.Rand) {
	pins := rng.IntN(5) == 0
	pairs := rng.IntN(8) == 0
	cores := rng.IntN(8) == 0
	for i := range w.Tasks {
		if t := &w.Tasks[i]; pins && (rng.IntN(15) == 0 || i == len(w.Tasks)-1) {
			t.Where = []string{"device"}
		} else if pairs && i > 0 && rng.IntN(6) == 0 {
			t.SameSiteAs = w.Tasks[rng.IntN(i)].ID
		} else if cores && rng.IntN(3) == 0 {
			t.Cores = oneOf(rng, 2.0, 4)
		}
	}
}

func drawPlatform(rng *rand.Rand) *platform.Platform {
	own := platform.NewSite("own", platform.Device)
	own.Cores = oneOf(rng, 2.0, 4, 4, 8)
	own.Up = between(rng, 2e6, 1.2e8)
	own.Latency = between(rng, 0.001, 0.03)
	own.Down = own.Up * between(rng, 1, 6)
	own.Power.Idle = between(rng, 4, 16)
	own.Power.Busy = own.Power.Idle * between(rng, 3, 9)
	own.Power.Transfer = own.Power.Idle * between(rng, 1.1, 2)
	p := &platform.Platform{Sites: []platform.Site{own}}
	if rng.IntN(4) == 0 {
		p.Network = platform.Ideal
		p.Accounting = platform.PerTask
	} else if rng.IntN(8) == 0 {
		p.Network = platform.Ideal
	}
	egress := oneOf(rng, 0, between(rng, 0.02, 0.15))
	coreHour := between(rng, 0.012, 0.05)
	for i := range oneOf(rng, 0, 1, 2, 2, 3, 4, 5, 6) {
		vm := platform.NewSite(fmt.Sprint("vm", i), platform.VM)
		vm.Cores = oneOf(rng, 2.0, 4, 4, 8, 8, 16)
		vm.Speed = between(rng, 0.9, 2.2)
		vm.Startup = between(rng, 0.01, 0.1)
		vm.Up = between(rng, 6e7, 3e8)
		vm.Latency = 0.001
		vm.Direct = rng.IntN(10) > 0
		vm.Down = vm.Up
		vm.Price = platform.Price{PerHour: coreHour * vm.Cores * vm.Speed * between(rng, 0.7, 1.4), PerGBOut: egress}
		if rng.IntN(12) == 0 {
			vm.Boot = between(rng, 5, 90)
		}
		p.Sites = append(p.Sites, vm)
	}
	functions := oneOf(rng, 0, 1, 1, 1, 2, 3)
	if len(p.Sites) == 1 {
		functions = max(1, functions)
	}
	for i := range functions {
		fn := platform.NewSite(fmt.Sprint("fn", i), platform.Function)
		fn.Cores = 1 / float64(1+i)
		fn.Speed = between(rng, 0.7, 1.3)
		fn.Startup = 0.02
		fn.Memory = 2e9 * fn.Cores
		fn.Timeout = 900
		fn.Concurrency = oneOf(rng, 8, 16, 50, 100, 1000)
		fn.ColdStart = between(rng, 0.2, 3)
		fn.KeepWarm = oneOf(rng, 0.0, 100, 600)
		fn.Up = between(rng, 3e7, 1.5e8)
		fn.Latency = 0.02
		fn.Down = fn.Up
		fn.Price = platform.Price{PerCall: 2e-7, PerGBSecond: between(rng, 1e-5, 2.5e-5)}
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
