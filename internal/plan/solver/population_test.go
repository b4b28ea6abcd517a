package solver_test

import (
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

type solveFunc func(*model.Problem, solver.Options) *model.Solution

func eachPopulationSolver(t *testing.T, test func(t *testing.T, solve solveFunc)) {
	for _, name := range solver.Names() {
		if named, _ := solver.Named(name); solver.FamilyOf(name) == solver.Population {
			t.Run(name, func(t *testing.T) {
				test(t, func(p *model.Problem, opts solver.Options) *model.Solution {
					s, err := named(t.Context(), p, opts)
					if err != nil {
						t.Fatal(err)
					}
					return s
				})
			})
		}
	}
}

func bagOf(t *testing.T, tasks int) *model.Problem {
	w, err := generate.Workflow("bag", generate.Options{Tasks: tasks, Runtime: 10, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	machines := platform.Identical(6)
	for i := range machines.Sites {
		machines.Sites[i].Speed = float64(1 + i)
	}
	p, err := model.Compile(g, machines, schedule.Goal{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEachBalancesABagWithinItsBudget(t *testing.T) {
	p, least := bagOf(t, 300), 0.0
	for task := range int32(p.Tasks()) {
		least += p.Task(task).BaseRuntime() / 21
	}
	eachPopulationSolver(t, func(t *testing.T, solve solveFunc) {
		var rounds []schedule.Round
		s := solve(p, solver.Options{
			Seed:        1,
			Evaluations: 5000,
			Trace:       func(r schedule.Round) { rounds = append(rounds, r) },
		})
		score := model.NewEvaluator(p).Evaluate(s)
		last := rounds[len(rounds)-1]
		offBudget := last.Evaluations > 5000 || last.Evaluations < 4900
		if score.Time > 1.005*least || offBudget || score.Objective > last.Best*(1+1e-9) {
			t.Errorf("the length is %g against %g at least, and the last round %+v", score.Time, least, last)
		}
		for i := 1; i < len(rounds); i++ {
			if rounds[i].Best > rounds[i-1].Best || rounds[i].Round != i+1 {
				t.Fatalf("%+v follows %+v", rounds[i], rounds[i-1])
			}
		}
	})
}

func TestEachGivesOnePlanOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, p := range []*model.Problem{bagOf(t, 900), random.Compiled(t, 3, 120)} {
		eachPopulationSolver(t, func(t *testing.T, solve solveFunc) {
			runtime.GOMAXPROCS(1)
			alone := solve(p, solver.Options{Seed: 7, Evaluations: 600})
			runtime.GOMAXPROCS(5)
			if !reflect.DeepEqual(alone, solve(p, solver.Options{Seed: 7, Evaluations: 600})) {
				t.Error("the plans differ")
			}
		})
	}
}

func TestEachKeepsToLimitsThatSomePlanMeets(t *testing.T) {
	eachPopulationSolver(t, func(t *testing.T, solve solveFunc) {
		for seed := range uint64(30) {
			p := random.Compiled(t, seed, 8)
			own := model.NewEvaluator(p).Evaluate(random.Solution(p, seed))
			p, err := p.WithGoal(schedule.Goal{
				Weights: schedule.Figures{Cost: 1},
				Limits:  schedule.Limits{Deadline: &own.Time},
			})
			if err != nil {
				t.Fatal(err)
			}
			got := model.NewEvaluator(p).Evaluate(solve(p, solver.Options{Seed: seed, Evaluations: 3000}))
			if !got.Feasible() {
				t.Errorf("seed %d: %g passes the deadline of %g", seed, got.Time, own.Time)
			}
		}
	})
}

func TestTheHybridGAIsNoWorseThanTheGreedyPlans(t *testing.T) {
	for seed := range uint64(40) {
		p := random.Compiled(t, seed, 40)
		_, hybrid := checked(t.Context(), t, "hybrid-ga", p, seed)
		for _, name := range []string{"greedy-tec", "greedy-t", "greedy-e", "greedy-c"} {
			if _, greedy := checked(t.Context(), t, name, p, seed); greedy.Better(hybrid) {
				t.Errorf("seed %d: %s has %g, and the hybrid %g", seed, name, greedy.Objective, hybrid.Objective)
			}
		}
	}
}

func TestHHRLBeatsItsMethodsAndTheClimberOnMatrices(t *testing.T) {
	total := func(name string) (sum float64) {
		for seed := range uint64(4) {
			p := random.Matrix(t, seed, 200, 12, seed%2 == 0)
			solve, err := solver.Named(name)
			if err != nil {
				t.Fatal(err)
			}
			s, err := solve(t.Context(), p, solver.Options{Seed: seed, Evaluations: 20_000})
			if err != nil {
				t.Fatal(err)
			}
			sum += math.Log(model.NewEvaluator(p).Evaluate(s).Time)
		}
		return sum
	}
	hhrl := total("hhrl")
	for _, name := range []string{"ga", "pso", "fpso", "aco", "climb"} {
		if lead := total(name) - hhrl; lead <= 0 {
			t.Errorf("hhrl leads %s by %g", name, lead)
		}
	}
}

// Balancing all VMs gives the shortest plan, at nearly three times the cost of the cheap ones alone.
func TestEachGivesUpABagsLengthForMoney(t *testing.T) {
	p := bagOf(t, 300)
	machines := platform.Identical(16)
	for i := range machines.Sites {
		machines.Sites[i].Price.PerHour = float64(1 + 9*(i/12))
	}
	p, err := model.Compile(p.Graph, machines, schedule.Goal{Weights: schedule.Figures{Time: 1}})
	if err != nil {
		t.Fatal(err)
	}
	// A second of the plan is worth 80 seconds of a cheap VM.
	weights := schedule.Figures{Time: 80 * p.Reference.Time, Cost: 3600 * p.Reference.Cost}
	if p, err = p.WithGoal(schedule.Goal{Weights: weights}); err != nil {
		t.Fatal(err)
	}
	onCheapVMs := 0.0
	for task := range int32(p.Tasks()) {
		onCheapVMs += p.Task(task).BaseRuntime() / 12
	}
	eachPopulationSolver(t, func(t *testing.T, solve solveFunc) {
		got := model.NewEvaluator(p).Evaluate(solve(p, solver.Options{Seed: 1, Evaluations: 8000}))
		if least := onCheapVMs * 12 / 3600; got.Cost > 2*least {
			t.Errorf("the cost is %g, and that of the cheap VMs alone %g", got.Cost, least)
		}
	})
}
