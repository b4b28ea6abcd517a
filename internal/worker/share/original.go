package share

import (
	"context"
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
		// A stored output may have been moved to its real name meanwhile.
		moved := locate(ctx, o.from, o.content)
		return moved != nil && os.SameFile(o.info, moved.info)
	}
	now, err := o.identify(ctx)
	// The same content with a new date may have been changed, and changed back.
	rewritten := os.SameFile(o.info, info) && now.Dates != o.Dates
	return err == nil && now.Ref == o.Ref && !rewritten
}
