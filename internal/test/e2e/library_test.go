//go:build unix

package e2e

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/schedule"
)

// With guessed runtimes on unlike sites, the plan depends on the seed and no plan keeps to a small budget.
const (
	unlikeSites = `sites:
  laptop: {kind: device, cores: 2, power: {idle: 5W, busy: 30W}}
  small: {kind: vm, cores: 2, speed: 1.3, price: {per_hour: 0.4}, local: true}
  large: {kind: vm, cores: 3, speed: 1.7, price: {per_hour: 0.9}, local: true}
  unreachable: {kind: vm, cores: 64}
`
	guessedTasks = `tasks:
  paid: {outputs: paid, where: vm, run: "echo > paid"}
  part:
    each: {i: {range: [1, 12]}}
    outputs: "part/{i}"
    runtime: "{i}s"
    run: echo {i} > {outputs}
`
)

func TestTheLibraryAndTheCommandMakeTheSamePlan(t *testing.T) {
	for name, c := range map[string]struct {
		flags    []string
		opts     tierwise.PlanOptions
		warnings int
	}{
		"defaults": {warnings: 1},
		"a random solver": {
			flags:    []string{"--solver", "ga", "--evaluations", "50"},
			opts:     tierwise.PlanOptions{Solver: "ga", Evaluations: 50},
			warnings: 1,
		},
		"a budget that only guesses pass": {
			flags:    []string{"--budget", "0.0001"},
			opts:     tierwise.PlanOptions{Goal: schedule.Goal{Limits: schedule.Limits{Budget: new(0.0001)}}},
			warnings: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			byCommand := newTrial(t, unlikeSites, guessedTasks)
			process := byCommand.do(append([]string{"run", ".", "-o", "plan.json"}, c.flags...)...)
			process.wait()
			want, err := schedule.ReadPlan(filepath.Join(byCommand.dir, "plan.json"))
			if err != nil {
				t.Fatalf("%v:\n%s", err, process.output())
			}

			got, warnings := planOfLibrary(newTrial(t, unlikeSites, guessedTasks), c.opts)
			if !reflect.DeepEqual(got.Tasks, want.Tasks) || got.Objective != want.Objective {
				t.Errorf("the library planned\n%v\nand the command\n%v", got.Tasks, want.Tasks)
			}
			printed := strings.Count(process.output(), "warning: ")
			if len(warnings) != c.warnings || printed != c.warnings {
				t.Errorf("the library warned %q, and the command printed:\n%s", warnings, process.output())
			}
		})
	}
}

// planOfLibrary returns the plan that Project.Run follows, and the warnings that come before it.
func planOfLibrary(tr trial, opts tierwise.PlanOptions) (plan *schedule.Plan, warnings []string) {
	project, err := tierwise.Load(tr.dir, tierwise.LoadOptions{})
	tr.check(err)
	refused := errors.New("seen enough")
	_, err = project.Run(tr.Context(), tierwise.RunOptions{
		PlanOptions: opts,
		Worker:      tr.program,
		Notice:      func(text string) { warnings = append(warnings, text) },
		Planned: func(p *schedule.Plan) error {
			plan = p
			return refused
		},
	})
	if !errors.Is(err, refused) {
		tr.Fatal(err)
	}
	return plan, warnings
}

func TestThePlanOfAnInterruptedSolverIsShownButNotRun(t *testing.T) {
	tr := newTrial(t, unlikeSites, guessedTasks)
	project, err := tierwise.Load(tr.dir, tierwise.LoadOptions{})
	tr.check(err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	shown := false
	run, err := project.Run(ctx, tierwise.RunOptions{
		PlanOptions: tierwise.PlanOptions{Solver: "ga", Trace: func(schedule.Round) { interrupt() }},
		Worker:      tr.program,
		Planned: func(*schedule.Plan) error {
			shown = true
			return nil
		},
	})
	if !shown || run != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("shown is %t, the run is %v, and the error %v", shown, run, err)
	}
}
