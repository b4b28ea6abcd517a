package workspace

import (
	"context"

	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/inplace"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// assessInPlace adds to the ledger's due tasks those whose files in place have changed.
func (w *Work) assessInPlace(ctx context.Context, s *state.State, known *state.Known, records state.InPlace) error {
	w.inPlace = inplace.New(w.ledger, known, records)
	if w.inPlace.HasUnrecordedResults() {
		endings, err := s.Endings()
		if err != nil {
			return err
		}
		w.inPlace.Adopt(ctx, endings)
	}
	w.inPlace.Assess()
	return nil
}

// checkInPlace fails a run whose results may not agree with the files that its lines name.
func (w *Work) checkInPlace(ctx context.Context, outcome *engine.Outcome, journal *inplace.Journal) {
	failures := journal.Finish(ctx, outcome.Status == engine.StatusDone)
	if outcome.Status != engine.StatusInterrupted && outcome.Placements != nil {
		if err := w.missedFiles(); err != nil {
			failures = append(failures, err)
		}
	}
	outcome.Failures = append(outcome.Failures, failures...)
	if failures != nil && outcome.Status == engine.StatusDone {
		outcome.Status = engine.StatusFailed
		outcome.Published = nil
	}
}

// missedFiles reads a list of commands again, now that it is known what its lines wrote. It reports
// the first that has kept a file to itself although a later line names it.
func (w *Work) missedFiles() error {
	g := w.ledger.Graph.Whole()
	if g.Workflow.Expand == nil || len(g.Workflow.Tasks) == 0 || g.Workflow.Tasks[0].Command.Keep == "" {
		return nil
	}
	isOutput := func(name string) bool {
		file, named := g.File(name)
		return named && g.Files[file].Producer != workflow.None
	}
	now, err := g.Workflow.Expand(workflow.Expansion{Leftover: isOutput, InPlace: w.inPlace.History()})
	if err != nil {
		return err
	}
	for i := range now.Tasks {
		task := &now.Tasks[i]
		_, isInRun := w.ledger.Graph.Task(task.ID)
		hasMovedToFolder := task.Command.InFolder() && !g.Workflow.Tasks[i].Command.InFolder()
		if isInRun && hasMovedToFolder && inplace.KeptFiles(now, task) {
			return now.Fault(task, "it wrote a file that a later line names, which its words did not show; "+
				"run again, and that line will get the file")
		}
	}
	return nil
}
