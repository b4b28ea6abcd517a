package share

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// original is one of the user's files or folders, or a stored file, that a task reads where it lies.
type original struct {
	store.Placed
	content store.Content
	from    store.Local
	info    fs.FileInfo
	// held is the file itself, wherever it goes, or nil.
	held *os.File
}

// finder is a store that can say where content lies without storing it in another form.
type finder interface {
	Find(ctx context.Context, ref store.Ref) (store.Placed, error)
}

// locate returns nil if the content is not there as a plain file or folder.
func locate(ctx context.Context, from store.Local, content store.Content) *original {
	placed, err := find(ctx, from, content)
	if err != nil {
		return nil
	}
	info, err := os.Stat(placed.Path)
	if err != nil {
		return nil
	}
	o := &original{Placed: placed, content: content, from: from, info: info}
	o.Observation, err = o.identify(ctx)
	if err != nil || o.Ref != placed.Ref {
		return nil
	}
	return o
}

// find is Locate, but takes a folder whose links lead out of it as it is. Locate would store a copy.
func find(ctx context.Context, from store.Local, content store.Content) (store.Placed, error) {
	if finder, ok := from.(finder); ok && content.Folder {
		placed, err := finder.Find(ctx, content.Ref)
		if err != nil || placed.Mode.IsDir() {
			return placed, err
		}
	}
	return from.Locate(ctx, content)
}

func (o *original) identify(ctx context.Context) (store.Observation, error) {
	if o.Links == archive.KeepLinks {
		return store.IdentifyOutput(ctx, o.Path, o.Observation)
	}
	return store.Identify(ctx, o.Path, o.Observation)
}

// unchanged reports whether the original has held its content ever since it was located.
func (o *original) unchanged(ctx context.Context) bool {
	info, err := os.Stat(o.Path)
	if err != nil {
		return o.unchangedElsewhere(ctx)
	}
	now, err := o.identify(ctx)
	// The same content with a new date may have been changed, and changed back.
	rewritten := os.SameFile(o.info, info) && now.Dates != o.Dates
	return err == nil && now.Ref == o.Ref && !rewritten
}

// unchangedElsewhere is for an original that has left its path. A stored output may have been moved to its real
// name meanwhile, or have been copied there and removed.
func (o *original) unchangedElsewhere(ctx context.Context) bool {
	moved := locate(ctx, o.from, o.content)
	if moved != nil && os.SameFile(o.info, moved.info) {
		return true
	}
	if o.held == nil {
		return false
	}
	now, err := store.Sum(ctx, io.NewSectionReader(o.held, 0, o.Size+1))
	return err == nil && now == o.Ref
}

// hold keeps a plain file open until release, so that it can be checked even if it has been removed.
func (o *original) hold() {
	if o.info.IsDir() {
		return
	}
	file, err := os.Open(o.Path)
	if err != nil {
		return
	}
	o.held = file
	if info, err := file.Stat(); err != nil || !os.SameFile(o.info, info) {
		o.release()
	}
}

func (o *original) release() {
	if o.held != nil {
		o.held.Close()
		o.held = nil
	}
}
