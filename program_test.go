//go:build unix

package tierwise_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

func lengthBy(t *testing.T, own tierwise.Solver, evaluations int) (seconds float64, err error) {
	opts := tierwise.PlanOptions{Solver: "mine", Own: map[string]tierwise.Solver{"mine": own}}
	opts.Evaluations = evaluations
	opts.Goal.Weights.Time = 1
	plan, err := renders().Plan(t.Context(), opts)
	if err != nil {
		return 0, err
	}
	return plan.Time, nil
}

func TestABudgetBindsASolverOfTheLibrarys(t *testing.T) {
	answered := 0
	greedy := func(ctx context.Context, p *tierwise.Problem) (tierwise.Assignment, error) {
		a := tierwise.Assignment{Choice: make([]int, len(p.Graph.Order))}
		p.Evaluations = 0
		for range 100 {
			if _, err := p.Evaluate(a); !errors.Is(err, tierwise.ErrSpent) {
				answered++
			}
		}
		if ctx.Err() == nil {
			t.Error("the solver is not told to stop")
		}
		return a, nil
	}
	if _, err := lengthBy(t, greedy, 7); err != nil || answered != 7 {
		t.Errorf("%d evaluations were answered: %v", answered, err)
	}
}

func TestASolverOfTheLibrarysMayHaveAnyName(t *testing.T) {
	for _, name := range solver.Names() {
		calls := 0
		own := func(_ context.Context, p *tierwise.Problem) (tierwise.Assignment, error) {
			calls++
			return tierwise.Assignment{Choice: make([]int, len(p.Graph.Order))}, nil
		}
		opts := tierwise.CompareOptions{Solvers: []string{name}, Seeds: 2}
		opts.Own = map[string]tierwise.Solver{name: own}
		if _, err := renders().Compare(t.Context(), opts); err != nil || calls != 2 {
			t.Errorf("as %s it was called %d times, want 2: %v", name, calls, err)
		}
	}
}

func TestASolverOfTheLibrarysKeepsWorkNearItsDataWhateverItsName(t *testing.T) {
	workflow := testenv.File(t, "workflow.yaml", `
files: {in: 1TB}
at: {in: rack}
tasks: {a: {runtime: 20, inputs: in}}`)
	sites := testenv.File(t, "platform.yaml", `
sites:
  desk: {kind: device, cores: 4}
  rack: {kind: vm, cores: 1, ssh: rack}`)
	project, err := tierwise.Load(workflow, tierwise.LoadOptions{Platform: sites})
	if err != nil {
		t.Fatal(err)
	}
	firstOption := func(context.Context, *tierwise.Problem) (tierwise.Assignment, error) {
		return tierwise.Assignment{Choice: []int{0}}, nil
	}
	for _, name := range solver.Names() {
		opts := tierwise.PlanOptions{Solver: name, Own: map[string]tierwise.Solver{name: firstOption}}
		plan, err := project.Plan(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		if site := plan.Tasks[0].Site; site != "rack" {
			t.Errorf("as %s it was offered %s", name, site)
		}
	}
}

func TestThePythonExampleClimbsAsFarAsItsBudgetLets(t *testing.T) {
	script := filepath.Join(testenv.Root(), "examples", "solvers", "climb.py")
	climb := tierwise.ProgramSolver(proc.Quote(testenv.Program(t, "python3")) + " " + proc.Quote(script))
	for evaluations, want := range map[int]float64{1: 240, 300: 60} {
		if seconds, err := lengthBy(t, climb, evaluations); err != nil || seconds != want {
			t.Errorf("%d evaluations gave %v s, want %v: %v", evaluations, seconds, want, err)
		}
	}
}

func TestAProgramsPlanIsChecked(t *testing.T) {
	_, err := lengthBy(t, tierwise.ProgramSolver(`echo '{"plan": [{"id": "none", "site": "laptop"}]}'`), 0)
	if err == nil || !strings.Contains(err.Error(), `the solver mine: its plan is not valid: there is no task "none"`) {
		t.Errorf("got %v", err)
	}
}

func TestAProgramThatHasSpentItsBudgetCanStillBeInterrupted(t *testing.T) {
	const ask = `echo '{"evaluate": []}'; read -r reply; `
	program := tierwise.ProgramSolver(`read -r first; ` + ask + ask + `echo "$reply"`)
	watched := func(ctx context.Context, p *tierwise.Problem) (tierwise.Assignment, error) {
		a, err := program(ctx, p)
		if ctx.Err() != nil {
			t.Error("its context has ended, so an interrupt would not show")
		}
		return a, err
	}
	// The error quotes the last reply, which the program has echoed.
	if _, err := lengthBy(t, watched, 1); err == nil || !strings.Contains(err.Error(), "spent") {
		t.Errorf("got %v", err)
	}
}
