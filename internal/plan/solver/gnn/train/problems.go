package train

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/schedule"
)

// stages is the length of the curriculum.
const stages = 3

// Source draws a problem for a stage of the curriculum, from 0 for the smallest.
type Source func(stage int, rng *rand.Rand) (*model.Problem, error)

func between(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

func oneOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

// drawGoal is in money, or has weights, which are most often among those that --prefer names.
func drawGoal(rng *rand.Rand) (schedule.Goal, error) {
	if rng.IntN(10) < 3 {
		usual := schedule.Goal{}
		valued := schedule.Goal{TimeValue: new(between(rng, 0.05, 50))}
		aimed := schedule.Goal{Aim: oneOf(rng, schedule.Cheapest, schedule.Fastest)}
		return oneOf(rng, usual, usual, usual, valued, valued, aimed), nil
	}
	if rng.IntN(5) == 0 {
		weights := schedule.Figures{Time: 0.01 + rng.ExpFloat64(), Energy: rng.ExpFloat64(), Cost: rng.ExpFloat64()}
		return schedule.Goal{Weights: weights}, nil
	}
	weights, err := schedule.Prefer(oneOf(rng, "balanced", "balanced", "balanced", "time", "energy", "cost"))
	return schedule.Goal{Weights: weights}, err
}

// Own draws from given problems, the smaller ones in the early stages. With anyGoal, each draw has
// a goal of its own.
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
	w, err := drawWorkflow(stage, rng)
	if err != nil {
		return nil, err
	}
	on := drawPlatform(rng)
	constrain(w, on, rng)
	if rng.IntN(7) == 0 {
		addResource(w, on, rng)
	}
	g, err := w.Graph()
	if err != nil {
		return nil, err
	}
	goal, err := drawGoal(rng)
	if err != nil {
		return nil, err
	}
	return model.Compile(g, on, goal)
}
