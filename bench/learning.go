package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
	"github.com/tierwise/tierwise/internal/view/page"
)

func trained(settings train.Settings, source train.Source) (*train.State, error) {
	state, err := train.Start(settings, nil)
	if err != nil {
		return nil, err
	}
	return state, state.Run(context.Background(), source, func(train.Point) error { return nil })
}

// learning trains a new policy with the defaults, for the MSR-GNN paper's learning curve.
func (b *policyTables) learning() error {
	settings := train.Usual()
	settings.Seed = b.seed
	settings.Episodes = cmp.Or(b.episodes, b.curveEpisodes)
	state, err := trained(settings, train.Generated)
	if err != nil {
		return err
	}
	s := page.LearningCurve(state.Curve)
	s.Title = "MSR-GNN: the learning curve"
	s.Note = fmt.Sprintf("As the paper's figure 7, but lower is better. "+
		"A new policy trains for %d of at most %d episodes. The paper's curve is flat after 1,000.",
		state.Episode, settings.Episodes)
	s.Table = [][]string{{"episode", "stage", "validation against greedy-tec", "draws against it"}}
	const rows = 10
	last := len(state.Curve) - 1
	stride := max(1, (last+rows-1)/rows)
	for i, p := range state.Curve {
		if i != last && i%stride != 0 {
			continue
		}
		drawn := ""
		if p.Drawn > 0 {
			drawn = change(p.Drawn)
		}
		s.Table = append(s.Table, []string{strconv.Itoa(p.Episode), strconv.Itoa(p.Stage), change(p.Validation), drawn})
	}
	b.figures.show(s)
	return nil
}
