package model_test

import (
	"testing"

	"github.com/tierwise/tierwise/internal/plan/bound"
	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Keeping work near its data must leave every task a site and every file a path, and must not raise the bound.
func TestWorkKeptNearItsDataHasValidPlansAndATrueBound(t *testing.T) {
	kept := 0
	for seed := range uint64(1000) {
		w, pl := random.Scattered(seed, 10)
		for i := range w.Files {
			*w.Files[i].Size *= 1000
		}
		if device := pl.Only(platform.Device); device != nil {
			device.Down = platform.Unlimited
		}
		g, err := w.Graph()
		if err != nil {
			t.Fatal(err)
		}
		p, err := model.Compile(g, pl, schedule.Goal{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if _, err := checker.Check(g, pl, model.NewEvaluator(p).Plan(random.Solution(p, seed))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !p.KeepsWorkNearData() {
			continue
		}
		kept++
		e := model.NewEvaluator(p.Anywhere())
		list.HEFT(e)
		if shortest := bound.New(p).Shortest(); shortest > e.Figures().Time*(1+1e-7) {
			t.Fatalf("seed %d: the bound is %g s, and a plan takes %g s", seed, shortest, e.Figures().Time)
		}
	}
	if kept < 30 {
		t.Errorf("work was kept near its data in only %d problems", kept)
	}
}
