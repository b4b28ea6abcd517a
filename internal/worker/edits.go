package worker

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

// This file lets the user mend an input, such as a script, in the folder of a failed task.

// markRunning keeps what the task changes from being taken for an edit, even if this process is killed.
func (k kept) markRunning() error {
	never := time.Now().AddDate(1, 0, 0)
	return os.Chtimes(k.summary(), never, never)
}

// markEnded has any later change count as an edit. It writes, so that a network disk goes by its own clock.
func (k kept) markEnded() error {
	text, err := os.ReadFile(k.summary())
	if err != nil {
		return err
	}
	return os.WriteFile(k.summary(), text, 0o600)
}

// saveEdits moves the input files that the user has changed out of the task's folder.
func (k kept) saveEdits(job *Job) error {
	summary, err := os.Stat(k.summary())
	if err != nil {
		return err
	}
	for _, input := range job.Inputs {
		path := filepath.Join(k.task(), input.Path)
		// The task may have left a link to a file of the user's.
		if resolved, _ := filepath.EvalSymlinks(path); resolved != path {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if _, changed := store.Inode(info); info.IsDir() || !changed.After(summary.ModTime()) {
			continue
		}
		if err := moveFile(path, filepath.Join(k.edited(), input.Path)); err != nil {
			return err
		}
	}
	return nil
}

// withEdits puts the edited inputs in the place of the job's own, and returns a source that has them too.
func (h *byHand) withEdits(ctx context.Context, job *Job, from store.Source) (store.Source, error) {
	source := editedSource{Source: from, paths: map[store.Ref]string{}}
	for i, input := range job.Inputs {
		path := filepath.Join(h.edited(), input.Path)
		if !plainFileExists(path) {
			continue
		}
		seen, err := store.Identify(ctx, path, store.Observation{})
		if err != nil {
			return nil, err
		}
		job.Inputs[i].Content = seen.Content()
		source.paths[seen.Ref] = path
		h.notice("using your edit, " + path)
	}
	return source, nil
}

// editedSource adds the edited files to a store.
type editedSource struct {
	store.Source
	paths map[store.Ref]string
}

func (s editedSource) Get(ctx context.Context, ref store.Ref) (io.ReadCloser, error) {
	if path, isEdited := s.paths[ref]; isEdited {
		return os.Open(path)
	}
	return s.Source.Get(ctx, ref)
}
