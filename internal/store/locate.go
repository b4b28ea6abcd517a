package store

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Locate implements Local. Content that lies here only in another form, such as a packed folder or one of
// the user's with links that lead out of it, is stored in the form asked for, once.
func (f *Folder) Locate(ctx context.Context, content Content) (Placed, error) {
	unlock, err := lockContent(ctx, content.Ref)
	if err != nil {
		return Placed{}, err
	}
	defer unlock()
	for {
		h, err := f.findSound(ctx, content.Ref)
		if err != nil {
			return Placed{}, err
		}
		if h.isPlain(content) {
			return h.resolved()
		}
		placed, err := f.convert(ctx, &h, content)
		// Another process may have converted the same blob, and removed it.
		if err == nil || !h.hasMoved() {
			return placed, err
		}
	}
}

// Find is Locate for content in whatever form it has, so it writes no copy. It is for BorrowFile, and so
// waits a moment if the file is too new to have a stamp.
func (f *Folder) Find(ctx context.Context, ref Ref) (Placed, error) {
	placed, err := f.findNow(ctx, ref)
	if err != nil || placed.Stamp != "" {
		return placed, err
	}
	entry, err := statEntry(placed.Path, placed.Links)
	if err == nil && TooRecent(entry.changed) {
		if err := pause.For(ctx, time.Until(entry.changed.Add(clockTick(entry.changed)))); err != nil {
			return Placed{}, err
		}
	}
	return f.findNow(ctx, ref)
}

func (f *Folder) findNow(ctx context.Context, ref Ref) (Placed, error) {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return Placed{}, err
	}
	defer unlock()
	h, err := f.findSound(ctx, ref)
	if err != nil {
		return Placed{}, err
	}
	return h.resolved()
}

// isPlain reports whether a task could be given the holder as it is.
func (h *holder) isPlain(content Content) bool {
	if h.Mode.IsDir() != content.Folder {
		return false
	}
	if !content.Folder || h.Links == archive.KeepLinks {
		return true
	}
	plain, _ := IsSelfContained(h.Path)
	return plain
}

// resolved gives the holder a path with no links in it, as that of a Folder is already.
func (h *holder) resolved() (Placed, error) {
	if h.store != nil {
		return h.Placed, nil
	}
	path, err := filepath.EvalSymlinks(h.Path)
	return Placed{Path: path, Observation: h.Observation}, err
}

// convert stores a holder's content as a plain file or a tree. The caller holds the content's lock.
func (f *Folder) convert(ctx context.Context, from *holder, content Content) (Placed, error) {
	source := lockedSource{f, from}
	if !content.Folder {
		return f.pack(ctx, source, content.Ref)
	}
	placed, err := f.verifiedAt(ctx, f.treePath(content.Ref), content.Ref)
	if err == nil {
		// The folder has arrived again, packed.
		return placed, f.discard(f.path(content.Ref), content.Ref)
	}
	ref, err := f.unpack(ctx, source, content)
	if err != nil {
		return Placed{}, err
	}
	return f.verifiedAt(ctx, f.treePath(ref), ref)
}

// pack is for a file whose bytes happen to be those of a packed folder.
func (f *Folder) pack(ctx context.Context, from Source, ref Ref) (Placed, error) {
	r, err := from.Get(ctx, ref)
	if err != nil {
		return Placed{}, err
	}
	defer r.Close()
	install := func(path string) error { return f.installLocked(path, ref) }
	if err := f.receive(ctx, ref, r, install); err != nil {
		return Placed{}, err
	}
	return f.verifiedAt(ctx, f.path(ref), ref)
}

// unpack makes a tree, and returns its Ref. Some file systems alter names or modes. The tree then has a Ref
// of its own, and the packed blob stays.
func (d *blobDir) unpack(ctx context.Context, from Source, content Content) (Ref, error) {
	scratch, err := os.MkdirTemp(d.Scratch(), "unpack-")
	if err != nil {
		return Ref{}, err
	}
	defer func() { _ = archive.Remove(scratch) }()
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return Ref{}, err
	}
	defer root.Close()
	const name = "folder"
	if err := ExtractFolder(ctx, from, content.Ref, root, name); err != nil {
		return Ref{}, err
	}
	draft := filepath.Join(scratch, name)
	if content.Newest == 0 || content.IsVersion() && TooRecent(time.Unix(0, content.Newest)) {
		content.Dates = pastDates()
	}
	content.RestoreForTask(draft)
	folder, err := statEntry(draft, archive.KeepLinks)
	if err != nil {
		return Ref{}, err
	}
	seen, err := folder.identify(ctx, Observation{})
	if err != nil {
		return Ref{}, err
	}
	if content.admits(seen.Ref) {
		seen.Ref = content.Ref
	}
	return seen.Ref, d.installTree(ctx, folder, seen.Ref)
}

func (d *blobDir) verifiedAt(ctx context.Context, path string, ref Ref) (Placed, error) {
	h, found, err := d.storedAt(path, ref)
	if !found {
		return Placed{}, cmp.Or(err, missing(ref))
	}
	err = h.verify(ctx)
	return h.Placed, err
}

// lockedSource is one holder as a Source, for a caller that holds the content's lock.
type lockedSource struct {
	folder *Folder
	holder *holder
}

func (s lockedSource) Get(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	return s.holder.open(ctx, func() { s.folder.clearStamps(ref) })
}
