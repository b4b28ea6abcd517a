package worker

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// saveEdits moves the files that the user has changed or added out of the task's folder, which is about to be emptied.
func (h *byHand) saveEdits(job *Job) error {
	summary, err := os.Stat(h.summary())
	if err != nil {
		return err
	}
	hasOthers := false
	for name, info := range plainFiles(h.task()) {
		if _, changed := store.Inode(info); !changed.After(summary.ModTime()) {
			continue
		}
		if err := moveFile(filepath.Join(h.task(), name), filepath.Join(h.edited(), name)); err != nil {
			return err
		}
		hasOthers = hasOthers || !job.reads(name)
	}
	if hasOthers {
		h.notice("your files that are no inputs are now in " + h.edited() + ", and the task does not see them")
	}
	return nil
}

// plainFiles lists those below a folder, by their names within it. It follows no link, since the task may have left
// one to a file of the user's.
func plainFiles(dir string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		// The walk goes on past whatever cannot be read.
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			found[name] = info
		}
		return nil
	})
	return found
}

// reads reports whether a name is that of an input, or lies within one.
func (j *Job) reads(name string) bool {
	return slices.ContainsFunc(j.Inputs, func(input File) bool {
		return name == input.Path || input.Folder && strings.HasPrefix(name, input.Path+"/")
	})
}

// withEdits puts the edited inputs in the place of the job's own, and returns a source that has them too. A file
// within a folder becomes an input of its own, which is staged over the folder.
func (h *byHand) withEdits(ctx context.Context, job *Job, from store.Source) (store.Source, error) {
	source := editedSource{Source: from, paths: map[store.Ref]string{}}
	for _, name := range slices.Sorted(maps.Keys(plainFiles(h.edited()))) {
		if !job.reads(name) {
			continue
		}
		path := filepath.Join(h.edited(), name)
		seen, err := store.Identify(ctx, path, store.Observation{})
		if err != nil {
			return nil, err
		}
		others := slices.DeleteFunc(job.Inputs, func(input File) bool { return input.Path == name })
		job.Inputs = append(others, File{Path: name, Content: seen.Content()})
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
