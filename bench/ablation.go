package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
)

// trial is a training with some changes to the usual settings.
type trial struct {
	name    string
	source  train.Source
	changes []func(*train.Settings)
}

func newTrial(name string, source train.Source, changes ...func(*train.Settings)) trial {
	return trial{name, source, changes}
}

func noCurriculum(s *train.Settings)   { s.NoCurriculum = true }
func noEntropy(s *train.Settings)      { s.Entropy = 0 }
func movingBaseline(s *train.Settings) { s.MovingBaseline = true }
func withSurrogate(s *train.Settings)  { s.Surrogate = true }

// papersNetwork has more entropy and episodes, without which it settles on one site for every goal.
func papersNetwork(s *train.Settings) {
	s.Variant = gnn.Paper
	s.Episodes *= 4
	s.Entropy = 3
	s.Decay = true
	s.Rate = 0.005
}

func trials(onTestbed []knownCase) []trial {
	// The paper trains its network on the very workflows and testbed that it then plans.
	var own []*model.Problem
	for _, c := range onTestbed {
		own = append(own, c.Problem)
	}
	testbed := train.Own(own, false)
	// With one problem, the moving baseline is that problem's own.
	single := train.Own(own[:1], false)
	return []trial{
		newTrial("the defaults", train.Generated),
		newTrial("no curriculum", train.Generated, noCurriculum),
		newTrial("surrogate reward", train.Generated, withSurrogate),
		newTrial("moving baseline", train.Generated, movingBaseline),
		newTrial("moving baseline, no entropy", train.Generated, movingBaseline, noEntropy),
		newTrial("paper's network", train.Generated, papersNetwork),
		newTrial("paper's network on its testbed", testbed, papersNetwork),
		newTrial("on its testbed, surrogate reward", testbed, papersNetwork, withSurrogate),
		newTrial("on its testbed, moving baseline", testbed, papersNetwork, movingBaseline),
		newTrial("on one problem", single, papersNetwork),
		newTrial("on one problem, moving baseline", single, papersNetwork, movingBaseline),
	}
}

// ablation trains with one part changed at a time.
func (b *policyTables) ablation() error {
	onTestbed, err := testbedSet.cases(b.data)
	if err != nil {
		return err
	}
	traces, err := traceSet.cases(b.data)
	if err != nil {
		return err
	}
	printHeader("training", "validation against `greedy-tec`", "testbed against the best known", "worst",
		"real traces against it", "surrogate's rank correlation")
	unwanted := func(t trial) bool { return !b.wants(t.name) }
	for _, t := range slices.DeleteFunc(trials(onTestbed), unwanted) {
		if err := b.printTrial(t, onTestbed, traces); err != nil {
			return err
		}
	}
	return nil
}

func (b *policyTables) printTrial(t trial, onTestbed, traces []knownCase) error {
	settings := train.Usual()
	settings.Seed = b.seed
	settings.Episodes = cmp.Or(b.episodes, 300)
	for _, change := range t.changes {
		change(&settings)
	}
	state, err := trained(settings, t.source)
	if err != nil {
		return err
	}
	near, err := b.measure(state.Model(), onTestbed, 1)
	if err != nil {
		return err
	}
	far, err := b.measure(state.Model(), traces, 1)
	if err != nil {
		return err
	}
	correlation := ""
	if settings.Surrogate {
		correlation = fmt.Sprintf("%.2f", state.Curve[len(state.Curve)-1].Correlation)
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n",
		t.name, percent(state.Lowest), percent(near.mean), percent(near.worst), percent(far.mean), correlation)
	return nil
}
