package engine

import (
	"context"
	"fmt"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/workflow"
)

// reconcile leaves under each finished output's name either its present content, or nothing.
func (f *follower) reconcile(ctx context.Context) {
	l := f.ledger
	for _, file := range l.Files {
		task := file.Producer()
		if task == workflow.None || l.Tasks[task].Status != ledger.UpToDate {
			continue
		}
		var err error
		switch {
		case file.Published():
			err = f.refreshAttributes(ctx, file)
		case l.Wanted(file) || file.Seen.Ref == file.Content.Ref:
		default:
			err = f.vacate(ctx, file)
		}
		if err != nil {
			f.fail(fmt.Errorf("%s is out of date, and could not be put right: %w", file.Name, err))
		}
	}
}

// vacate clears the name of an output whose present content stayed on another site.
func (f *follower) vacate(ctx context.Context, file *ledger.File) error {
	setAside, err := f.fleet.Vacate(ctx, *file.Content, f.pathOf(file), file.Written())
	f.noteSetAside(file, setAside)
	return err
}

// refreshAttributes is for an output that was not written again, since its content is the same. It
// may need a later date, or the mode that its task has now given it.
func (f *follower) refreshAttributes(ctx context.Context, file *ledger.File) error {
	content := *file.Content
	seen := file.Seen.Content()
	if f.histories[file.Producer()].State != TaskDone {
		content.Permissions = seen.Permissions
		content.Group = "" // the user may have changed them
	}
	isCurrent := seen.Newest >= content.Newest && seen.Permissions == content.Permissions && content.Group == ""
	if isCurrent || !file.Seen.Written || f.outcome.Placements == nil {
		return nil
	}
	done, err := f.fleet.Publish(ctx, content, f.pathOf(file), file.Written())
	f.noteSetAside(file, done.SetAside)
	if err == nil {
		f.ledger.Saw(file, done.Observation, true)
		f.save(file)
	}
	if failure.KindOf(err) == failure.Missing {
		return nil // it has been changed meanwhile, which the last look at the folder finds
	}
	return err
}

func (f *follower) noteSetAside(file *ledger.File, to string) {
	if to != "" {
		f.observer.Notice(fmt.Sprintf("%s was not as a run had written it, so it was moved aside to %s", file.Name, to))
	}
}
