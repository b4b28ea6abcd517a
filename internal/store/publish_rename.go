package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// renameStored tries to publish by renaming a blob or a tree itself, whether the folder's own or a lender's.
func (p *publisher) renameStored(ctx context.Context) (moved bool, err error) {
	h, found, err := p.movable(ctx)
	if !found {
		return false, err
	}
	if err := p.setAsideUsersFile(ctx); err != nil {
		return false, err
	}
	// The lock is held from the rename to the record of it, so that a reader who misses the blob
	// finds the published file.
	unlock, err := lockContent(ctx, p.content.Ref)
	if err != nil {
		return false, err
	}
	defer unlock()
	current, found, err := h.current(ctx)
	if !found {
		return false, err
	}
	return p.rename(current)
}

// movable returns a sound blob or tree that a rename is likely to publish.
func (p *publisher) movable(ctx context.Context) (_ holder, found bool, _ error) {
	// A folder that is not writable cannot be renamed to another parent.
	if p.content.Folder && p.content.Permissions != 0 && p.content.Permissions&0o200 == 0 {
		return holder{}, false, nil
	}
	unlock, err := lockContent(ctx, p.content.Ref)
	if err != nil {
		return holder{}, false, err
	}
	defer unlock()
	h, found := p.folder.findStored(p.content)
	// For a small file, a rename that fails costs less than asking first.
	if !found || (needsStamp(h.Ref) || p.content.Folder) && !sameDevice(h.Path, filepath.Dir(p.path)) {
		return holder{}, false, nil
	}
	err = h.verify(ctx)
	if err != nil && !errors.Is(err, failure.ErrCorrupt) && h.hasMoved() {
		return holder{}, false, nil
	}
	return h, err == nil, err
}

// rename moves a sound blob or tree into place. The caller holds the content's lock.
func (p *publisher) rename(h holder) (moved bool, err error) {
	// A lender that cannot be told of the new place keeps its blob.
	var lender *blobDir
	if h.store.dir != p.folder.dir {
		lender = h.store
		if errLender := lender.recordPlaces(h.Ref, p.intent()); errLender != nil {
			return false, nil //nolint:nilerr // a copy will do
		}
	}
	if err := p.announce(); err != nil {
		return false, err
	}
	p.content.restoreFor(p.path, h.Path, p.umask)
	_, before, _ := statOutput(h.Path)
	if p.content.Folder {
		moved = replace(h.Path, p.path) == nil
	} else {
		// This fails if a folder is in the way, which a draft can then be swapped with.
		moved = os.Rename(h.Path, p.path) == nil
	}
	if !moved {
		if needsStamp(h.Ref) {
			// Only its attributes have changed.
			_ = carryStamp(h.Path, before)
		}
		return false, nil
	}
	// Another process may have put an equal blob with other attributes in its place just before the rename.
	if now, _ := os.Stat(p.path); !os.SameFile(h.info, now) {
		p.content.restoreFor(p.path, p.path, p.umask)
		before = metadata{}
	}
	if err := p.record(h.Ref, before); err != nil {
		return true, err
	}
	if lender != nil {
		// If this fails, the lender only hashes the file once more.
		_ = lender.recordPlaces(h.Ref, p.place(p.done.Observation))
	}
	if p.content.Folder {
		// What was at the path may have been left under the tree's name, and the folder may be here packed too.
		return true, errors.Join(h.store.discard(h.Path, h.Ref), p.folder.discard(p.folder.path(h.Ref), h.Ref))
	}
	if needsStamp(h.Ref) {
		removeStamp(h.Path)
	}
	return true, nil
}

// findStored returns the blob of a file or the tree of a folder, the folder's own or else a lender's.
func (d *blobDir) findStored(content Content) (_ holder, found bool) {
	in := func(d *blobDir) (holder, bool) {
		path := d.path(content.Ref)
		if content.Folder {
			path = d.treePath(content.Ref)
		}
		h, found, _ := d.storedAt(path, content.Ref)
		return h, found
	}
	if h, found := in(d); found {
		return h, true
	}
	r, _ := d.readRecord(content.Ref)
	for _, dir := range r.Lenders {
		if h, found := in(&blobDir{dir}); found {
			return h, true
		}
	}
	return holder{}, false
}

// current returns a verified holder as it is now. It is verified again if anything has touched it.
func (h *holder) current(ctx context.Context) (_ holder, found bool, _ error) {
	now, found, err := h.store.storedAt(h.Path, h.Ref)
	if !found {
		return holder{}, false, err
	}
	if !h.Mode.IsDir() && fileMetadata(now.info).stamp == fileMetadata(h.info).stamp {
		return now, true, nil
	}
	err = now.verify(ctx)
	return now, err == nil, err
}
