package milp_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/milp"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func compile(t *testing.T, w *workflow.Workflow, pl *platform.Platform, goal schedule.Goal) *model.Problem {
	t.Helper()
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, pl, goal)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// tiny draws a problem in which every time is whole seconds, so that slots of 1 s lose nothing.
func tiny(t *testing.T, seed uint64) *model.Problem {
	rng := rand.New(rand.NewPCG(seed, 9))
	upTo := func(n int) float64 { return float64(rng.IntN(n + 1)) }
	laptop := platform.NewSite("laptop", platform.Device)
	vm := platform.NewSite("vm", platform.VM)
	fn := platform.NewSite("fn", platform.Function)
	bucket := platform.NewSite("bucket", platform.Store)
	laptop.Up = 1e9
	laptop.Down = 1e9
	laptop.Power = platform.Power{Idle: 2, Busy: 20, Transfer: 5}
	vm.Cores, vm.Speed, vm.Memory, vm.Boot = 2, 2, 10, upTo(1)
	vm.Price = platform.Price{PerHour: 0.3, PerCoreHour: 0.1 * upTo(1), PerGBOut: 1e-4}
	if seed%2 == 0 {
		vm.Tiers = []float64{0.5, 1, 2}
	}
	fn.Concurrency, fn.ColdStart, fn.Price.PerCall = 1, 1, 1e-4
	pl := &platform.Platform{Network: platform.Ideal, Sites: []platform.Site{laptop, vm}}
	if seed%3 == 0 {
		pl.Accounting = platform.PerTask
	}
	if seed%4 == 1 {
		pl.Sites = append(pl.Sites, fn, bucket)
	}
	w := &workflow.Workflow{Files: []workflow.File{{Name: "in", Size: new(1e9 * upTo(2))}}}
	for i := range 4 {
		out := fmt.Sprint("f", i)
		task := workflow.Task{
			ID: out, Runtime: new(2 + 2*upTo(2)), Cores: 1 + upTo(1), Memory: 6 * upTo(1), Outputs: []string{out},
		}
		for _, f := range w.Files {
			if rng.IntN(3) == 0 {
				task.Inputs = append(task.Inputs, f.Name)
			}
		}
		w.Tasks, w.Files = append(w.Tasks, task), append(w.Files, workflow.File{Name: out, Size: new(1e9 * upTo(1))})
	}
	if seed%5 == 0 {
		w.Tasks[3].SameSiteAs = "f1"
	}
	if seed >= firstScattered {
		scatter(w, pl, rng)
	}
	if seed%3 == 1 {
		// The first site must be able to run every task, and the VM has the cores to run two at once.
		pl.Sites[0], pl.Sites[1] = pl.Sites[1], pl.Sites[0]
		random.AddResources(seed, w, pl)
	}
	p := compile(t, w, pl, schedule.Goal{Weights: schedule.Figures{Time: 1 + upTo(3), Energy: upTo(2), Cost: upTo(2)}})
	if seed%7 < 2 {
		own := model.NewEvaluator(p).Evaluate(random.Solution(p, seed))
		return compile(t, w, pl, schedule.Goal{
			Weights: p.Goal.Weights,
			Limits:  schedule.Limits{Deadline: &own.Time, Budget: &own.Cost},
		})
	}
	return p
}

// firstScattered is the seed from which tiny problems have shared file systems, and files on other sites.
const firstScattered = 15

func scatter(w *workflow.Workflow, pl *platform.Platform, rng *rand.Rand) {
	archive := platform.NewSite("archive", platform.VM)
	archive.Up, archive.Down, archive.Price.PerHour = 1e9, 1e9, 0.2
	pl.Sites = append(pl.Sites, archive)
	for _, name := range [][]string{nil, {"laptop", "vm"}, {"vm", "archive"}, {"laptop", "archive"}}[rng.IntN(4)] {
		pl.Site(name).Filesystem = "lab"
	}
	places := []string{"vm", "archive"}
	if pl.Only(platform.Store) != nil {
		places = append(places, "bucket")
	}
	w.Files[0].At = []string{places[rng.IntN(len(places))]}
	w.Files[len(w.Files)-1].Deliver = places[rng.IntN(len(places))]
}

func solve(t *testing.T, p *model.Problem, opts milp.Options) (model.Score, schedule.Program) {
	t.Helper()
	s, program, err := milp.Solve(t.Context(), p, 1, opts)
	e := model.NewEvaluator(p)
	if err == nil {
		_, err = checker.Judge(p.Graph, p.Platform, e.Plan(s))
	}
	if err != nil {
		t.Fatal(err)
	}
	return e.Score(), program
}

func eachSolver(t *testing.T, test func(t *testing.T, solver string)) {
	for _, solver := range []string{"highs", "scip", "cbc"} {
		t.Run(solver, func(t *testing.T) {
			testenv.Program(t, solver)
			t.Parallel()
			test(t, solver)
		})
	}
}

func TestTinyProblemsEqualExhaustiveSearch(t *testing.T) {
	eachSolver(t, func(t *testing.T, solver string) {
		improved := 0
		for seed := range uint64(30) {
			p, least := tiny(t, seed), math.Inf(1)
			random.EverySolution(p, func(s model.Score) {
				if s.Feasible() {
					least = min(least, s.Objective)
				}
			})
			got, program := solve(t, p, milp.Options{Slot: 1, Solver: solver})
			matches := got.Feasible() && math.Abs(got.Objective/least-1) <= 1e-4
			if !matches || program.Status != "optimal" || *program.Gap > 1e-3 {
				t.Errorf("seed %d: %g with %+v, and exhaustive search %g", seed, got.Objective, program, least)
			}
			if !program.WarmStart {
				improved++
			}
		}
		if improved < 8 {
			t.Errorf("only %d answers beat their warm start, so the test says little", improved)
		}
	})
}

func TestAnyProblemGetsAValidPlan(t *testing.T) {
	eachSolver(t, func(t *testing.T, solver string) {
		for seed := range uint64(20) {
			p := random.Compiled(t, seed, 4)
			_, program := solve(t, p, milp.Options{Solver: solver})
			if program.Status != "optimal" || program.IdealNetwork != (p.Shared && len(p.Bundles) > 0) {
				t.Errorf("seed %d: %+v", seed, program)
			}
		}
	})
}

func TestAnImpossibleDeadlineIsInfeasible(t *testing.T) {
	eachSolver(t, func(t *testing.T, solver string) {
		p, err := tiny(t, 2).WithGoal(schedule.Goal{Limits: schedule.Limits{Deadline: new(0.5)}})
		if err != nil {
			t.Fatal(err)
		}
		if _, program := solve(t, p, milp.Options{Slot: 1, Solver: solver}); program.Status != "infeasible" {
			t.Errorf("%+v", program)
		}
	})
}

func TestAnInterruptGivesTheWarmStart(t *testing.T) {
	testenv.Program(t, "cbc")
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	cancel()
	s, program, err := milp.Solve(ctx, tiny(t, 2), 1, milp.Options{Solver: "cbc"})
	if s == nil || program.Status != "interrupted" || err != nil {
		t.Errorf("%+v, %v", program, err)
	}
}

func TestAProgramTooLargeIsRefusedWithASlotThatWillDo(t *testing.T) {
	w, err := generate.Workflow("layered", generate.Options{Tasks: 60, Runtime: 10, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	p := compile(t, w, platform.Identical(3), schedule.Goal{})
	var lp strings.Builder
	_, advice, _ := strings.Cut(fmt.Sprint(milp.Write(&lp, p, 1e-6)), "terms; try --slot ")
	slot, err := time.ParseDuration(advice)
	if err == nil {
		err = milp.Write(&lp, p, slot.Seconds())
	}
	if err != nil || !strings.HasSuffix(lp.String(), "End\n") {
		t.Errorf("the advice was %q: %v", advice, err)
	}
}
