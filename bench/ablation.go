package main

import (
	"cmp"
	"fmt"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
)

// ablation trains with one part changed at a time.
func (b *policyTables) ablation() error {
	sets, err := b.knownCases()
	if err != nil {
		return err
	}
	// The paper trains its network on the very workflows and testbed that it then plans.
	var own []*model.Problem
	for _, c := range sets[0] {
		own = append(own, c.Problem)
	}
	testbed := train.Own(own, false)
	generated := train.Generated
	// With less entropy or fewer episodes, its independent draws settle on one site for every goal.
	published := func(s *train.Settings) {
		s.Variant = gnn.Paper
		s.Episodes = 4 * s.Episodes
		s.Entropy = 3
		s.Decay = true
		s.Rate = 0.005
	}
	printHeader("training", "validation against `greedy-tec`", "`paper` against the best known",
		"real traces against it", "surrogate's rank correlation")
	for _, trial := range []struct {
		name   string
		source train.Source
		change func(*train.Settings)
	}{
		{"the defaults", generated, func(*train.Settings) {}},
		{"no curriculum", generated, func(s *train.Settings) { s.NoCurriculum = true }},
		{"moving baseline", generated, func(s *train.Settings) { s.MovingBaseline = true }},
		{"surrogate reward", generated, func(s *train.Settings) { s.Surrogate = true }},
		{"paper's network", generated, published},
		{"paper's network on its testbed", testbed, published},
		{"paper's network and surrogate on its testbed", testbed, func(s *train.Settings) {
			published(s)
			s.Surrogate = true
		}},
	} {
		if !b.wants(trial.name) {
			continue
		}
		settings := train.Usual()
		settings.Seed = b.seed
		settings.Episodes = cmp.Or(b.episodes, 300)
		trial.change(&settings)
		state, err := trained(settings, trial.source)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s |", trial.name, percent(state.Lowest))
		for _, cases := range sets {
			s, err := b.measure(state.Model(), cases, 1)
			if err != nil {
				return err
			}
			fmt.Printf(" %s |", percent(s.mean))
		}
		if settings.Surrogate {
			fmt.Printf(" %.2f", state.Curve[len(state.Curve)-1].Correlation)
		}
		fmt.Println(" |")
	}
	return nil
}
