package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/symlink"
)

// RemoveOutput removes what a run wrote at path, unless it has changed since, and reports whether it did.
// If path is a link, its target is removed and the link stays.
func (f *Folder) RemoveOutput(ctx context.Context, path string, written Observation) (removed bool, err error) {
	target, err := symlink.Resolve(path)
	if err != nil || ownerOf(ctx, target, written) != ownedByRun {
		return false, errors.Join(err, ctx.Err())
	}
	if !isFolder(target) {
		return true, os.Remove(target)
	}
	// The folder is renamed before it is deleted, so that a crash cannot leave half of it at path.
	return true, f.withDraft(target, func(parent *os.Root, name string) error {
		defer failpoint.Step("withdrew a folder")
		draft := filepath.Join(parent.Name(), name)
		if target == path {
			return os.Rename(target, draft)
		}
		// The user made the folder that the link leads to, so an empty one takes its place.
		if err := os.Mkdir(draft, 0o777); err != nil {
			return err
		}
		return replace(draft, target)
	})
}

// ClearStale is for an output whose current content stays on another site. It makes sure that no other
// content is left at path: an older output is removed, and a file of the user's is set aside. It returns
// the new path of that file, or "".
func (f *Folder) ClearStale(ctx context.Context, content Content, path string, written Observation) (string, error) {
	if !mayExist(path) {
		return "", nil
	}
	removed, err := f.RemoveOutput(ctx, path, written)
	if removed || err != nil {
		return "", err
	}
	target, err := destination(ctx, path, content, written)
	if err != nil || ownerOf(ctx, target, written, content.Ref) != ownedByUser || ctx.Err() != nil {
		return "", errors.Join(err, ctx.Err())
	}
	return SetAside(target)
}
