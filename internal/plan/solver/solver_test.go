package solver_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/test/random"
)

// checked returns the solver's solution and its score, or nil where the device alone cannot do.
func checked(
	ctx context.Context, t *testing.T, name string, p *model.Problem, seed uint64,
) (*model.Solution, model.Score) {
	t.Helper()
	solve, err := solver.Named(name)
	if err != nil {
		t.Fatal(err)
	}
	opts := solver.Options{Seed: seed}
	switch solver.FamilyOf(name) {
	case solver.Exact: // it needs another program, and its own package holds it to these
		return nil, model.Score{}
	case solver.Population:
		opts.Evaluations = 500
	}
	s, err := solve(ctx, p, opts)
	if errors.Is(err, list.ErrNotLocal) {
		return nil, model.Score{}
	}
	e := model.NewEvaluator(p)
	if err == nil {
		_, err = checker.Check(p.Graph, p.Platform, e.Plan(s))
	}
	if err != nil {
		t.Fatalf("seed %d, %s: %v", seed, name, err)
	}
	return s, e.Score()
}

// One set of properties holds for every solver: its plan is valid, repeats from a seed, and is no
// better than the default's.
func TestSolversAreSafe(t *testing.T) {
	for seed := range uint64(60) {
		p := random.Compiled(t, seed, 20)
		var best model.Score
		for _, name := range solver.Names() {
			s, score := checked(t.Context(), t, name, p, seed)
			if again, _ := checked(t.Context(), t, name, p, seed); !reflect.DeepEqual(s, again) {
				t.Errorf("seed %d, %s: two runs differ", seed, name)
			}
			if name == solver.Default {
				best = score
			} else if s != nil && score.Objective < best.Objective*(1-1e-4) {
				t.Errorf("seed %d: %s reaches %g and the default only %g", seed, name, score.Objective, best.Objective)
			}
		}
	}
}

func TestInterruptedSolversStillGiveValidPlans(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range uint64(300) {
		for _, name := range solver.Names() {
			checked(ctx, t, name, random.Compiled(t, seed, 20), seed)
		}
	}
}
