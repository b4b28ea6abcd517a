package ledger

import (
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/estimate"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Subject describes the workflow to the learner, on the platform as it is stated.
func (l *Ledger) Subject(p *platform.Platform) *learn.Subject {
	tasks := make([]learn.Task, len(l.Tasks.All))
	for i, identity := range l.Recipes.identities() {
		tasks[i] = learn.Task{Identity: identity, Done: !l.Tasks.All[i].Left()}
	}
	sizes := make([]float64, len(l.Graph.Files))
	for i := range sizes {
		sizes[i] = sample.Unknown
		if content := l.Files.All[i].Content; content != nil {
			sizes[i] = float64(content.Size)
		}
	}
	return &learn.Subject{Graph: l.Graph, Platform: p, Tasks: tasks, Sizes: sizes}
}

// Revise makes Rest go by some estimates. It returns the stated platform with those estimates applied.
func (l *Ledger) Revise(stated *platform.Platform, e *schedule.Estimates) (*platform.Platform, error) {
	g, p, err := estimate.Apply(l.Graph, stated, e)
	if err != nil {
		return p, err
	}
	l.Estimated = g
	l.Sites.withLost = p
	return p, nil
}
