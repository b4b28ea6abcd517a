package model_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func TestEvaluatorAgreesWithChecker(t *testing.T) {
	for seed := range uint64(3000) {
		// A few long problems make timelines forget their oldest gaps.
		size := 25
		if seed%1000 == 999 {
			size = 20000
		}
		p := random.Compiled(t, seed, size)
		e := model.NewEvaluator(p)
		for round := range uint64(2) {
			plan := e.Plan(random.Solution(p, seed+round))
			if _, err := checker.Check(p.Graph, p.Platform, plan); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func TestASiteNamedTwiceInRuntimeOnGetsAValidPlan(t *testing.T) {
	runtimes := []workflow.SiteRuntime{{Site: "m0", Seconds: 9}, {Site: "m0", Seconds: 1}}
	w := &workflow.Workflow{Tasks: []workflow.Task{{ID: "a", RuntimeOn: runtimes}}}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, platform.Identical(1), schedule.Goal{})
	if err != nil {
		t.Fatal(err)
	}
	plan := model.NewEvaluator(p).Plan(random.Solution(p, 1))
	if _, err := checker.Check(g, p.Platform, plan); err != nil {
		t.Error(err)
	}
}

func TestTryPredictsPlaceAndLeavesNoTrace(t *testing.T) {
	for seed := range uint64(1000) {
		size := 25
		if seed%250 == 249 {
			size = 12000
		}
		p := random.Compiled(t, seed, size)
		s := random.Solution(p, seed)
		want := model.NewEvaluator(p).Evaluate(s)
		e := model.NewEvaluator(p)
		e.ResetFor(s)
		for _, task := range s.Order {
			for option, end := p.OptionRange(task); option < end; option++ {
				e.Try(task, option, model.Route(option)%model.Routes)
			}
			trial := e.Try(task, s.Choice[task], s.Route[task])
			before := e.Figures()
			done := e.Place(task, s.Choice[task], s.Route[task])
			if trial.Start != e.Start[task] || trial.Done != done || trial.Added.Cost != e.Figures().Cost-before.Cost {
				t.Fatalf("seed %d, task %d: tried %+v, then started at %g and was done at %g",
					seed, task, trial, e.Start[task], done)
			}
		}
		if got := e.Score(); got != want {
			t.Fatalf("seed %d: %+v after trials, %+v without", seed, got, want)
		}
	}
}

func TestRewindEqualsFullEvaluation(t *testing.T) {
	for seed := range uint64(1000) {
		p := random.Compiled(t, seed, 30)
		first, second := random.Solution(p, seed), random.Solution(p, seed+1)
		cut := rand.New(rand.NewPCG(seed, 1)).IntN(p.Tasks())
		copy(second.Order, first.Order)
		for _, task := range first.Order[:cut] {
			second.Choice[task], second.Route[task] = first.Choice[task], first.Route[task]
		}
		e := model.NewEvaluator(p)
		e.ResetFor(first)
		second.Opens = first.Opens
		var mark model.Checkpoint
		for i, task := range first.Order {
			if i == cut {
				e.Mark(&mark)
			}
			e.Place(task, first.Choice[task], first.Route[task])
		}
		e.Rewind(&mark)
		for _, task := range second.Order[cut:] {
			e.Place(task, second.Choice[task], second.Route[task])
		}
		fresh := model.NewEvaluator(p)
		if want := fresh.Evaluate(second); e.Score() != want || !slices.Equal(e.Finish, fresh.Finish) {
			t.Fatalf("seed %d: %+v after a rewind, %+v afresh", seed, e.Score(), want)
		}
	}
}

func TestEvaluateAllocatesNothing(t *testing.T) {
	for seed := range uint64(30) {
		p := random.Compiled(t, seed, 200)
		e, s := model.NewEvaluator(p), random.Solution(p, seed)
		if allocations := testing.AllocsPerRun(3, func() { e.Evaluate(s) }); allocations > 0 {
			t.Errorf("seed %d: %g allocations an evaluation", seed, allocations)
		}
	}
}

func TestOptionAtFindsTheLargestShare(t *testing.T) {
	for seed := range uint64(300) {
		p := random.Compiled(t, seed, 10)
		for task := range int32(p.Tasks()) {
			for site := range int32(len(p.Sites)) {
				want := model.None
				for option, end := p.OptionRange(task); option < end; option++ {
					if p.Options[option].Site == site {
						want = option
					}
				}
				refusal, why := p.Refusal(task, site)
				if got := p.OptionAt(task, site); got != want || (refusal == model.Accepted) != (want != model.None) {
					t.Fatalf("seed %d, task %d, site %d: option %d (%q), want %d", seed, task, site, got, why, want)
				}
			}
		}
	}
}

func TestNoTrialBeatsItsBestCase(t *testing.T) {
	exact, all := 0, 0
	for seed := range uint64(2000) {
		size := 25
		if seed%500 == 499 {
			size = 12000
		}
		p := random.Compiled(t, seed, size)
		s := random.Solution(p, seed)
		e := model.NewEvaluator(p)
		e.ResetFor(s)
		figures := func(trial model.Trial) []float64 {
			added := trial.Added
			return []float64{
				trial.Start, trial.Finish, trial.Done, trial.Sending,
				added.Time, added.Energy, added.Cost, added.Cost - trial.Rent,
			}
		}
		for _, task := range s.Order {
			for option, end := p.OptionRange(task); option < end; option++ {
				best := e.BestCase(task, option)
				trial := e.Try(task, option, model.Route(option)%model.Routes)
				for i, figure := range figures(trial) {
					if !trial.Stranded && figure < figures(best)[i]-1e-12 {
						t.Fatalf("seed %d, task %d: %+v beats the best case, %+v", seed, task, trial, best)
					}
				}
				all++
				if best.Finish == trial.Finish {
					exact++
				}
			}
			e.Place(task, s.Choice[task], s.Route[task])
		}
	}
	if exact < all/10 {
		t.Errorf("only %d of %d best cases end when their trial does", exact, all)
	}
}
