package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// A tree is the blob of a folder, kept unpacked so that it can be renamed and used in place. It is hashed and
// sent in its packed form, with every link as it is.

const treeSuffix = ".tree"

// AdoptFolder moves a folder on the same file system into the store. No link in it is followed. If the
// store has an equal tree already, the folder stays where it is.
func (f *Folder) AdoptFolder(ctx context.Context, path string) (Ref, error) {
	folder, err := statEntry(path, archive.KeepLinks)
	if err != nil {
		return Ref{}, err
	}
	seen, err := folder.identify(ctx, Observation{})
	if err != nil {
		return Ref{}, err
	}
	unlock, err := lockContent(ctx, seen.Ref)
	if err != nil {
		return Ref{}, err
	}
	defer unlock()
	return seen.Ref, f.installTree(ctx, folder, seen.Ref)
}

// installTree makes a folder that holds ref the only stored form of it. The caller holds the content's lock.
func (d *blobDir) installTree(ctx context.Context, folder entry, ref Ref) error {
	target := d.treePath(ref)
	if err := failpoint.Write(target); err != nil {
		return err
	}
	// A sound tree is never replaced, since a task may be using it.
	err := d.renewTree(ctx, ref)
	if failure.KindOf(err) == failure.Missing {
		err = moveIn(folder.path, target, ref, folder.metadata)
	}
	// Another process may have installed an equal tree meanwhile.
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.discard(d.path(ref), ref)
}

// renewTree hashes a tree that has been made once more, and has it count as just stored.
func (d *blobDir) renewTree(ctx context.Context, ref Ref) error {
	path := d.treePath(ref)
	info, err := os.Stat(path)
	if err != nil {
		return missing(ref)
	}
	if !ref.IsVersion() {
		removeStamp(path)
		_ = os.Chmod(path, info.Mode())
	}
	h, found, err := d.storedAt(path, ref)
	if err != nil {
		return err
	}
	if !found {
		return cmp.Or(d.discard(path, ref), missing(ref))
	}
	return h.verify(ctx)
}

// discardTree renames a tree before it deletes it, so that half of it never has the name.
func (d *blobDir) discardTree(path string) error {
	if !mayExist(path) {
		return nil
	}
	withdrawn := filepath.Join(d.Scratch(), "old-"+rand.Text())
	if err := os.Rename(path, withdrawn); err != nil {
		// It is read-only, or the disk is too full for a new name. What is left of it fails its check.
		return archive.Remove(path)
	}
	return archive.Remove(withdrawn)
}

// IsSelfContained reports whether a folder is its own content: nothing in it is reached through a link that
// leads out of it, and nothing is left out as set aside.
func IsSelfContained(folder string) (bool, error) {
	followed, err := statEntry(folder, archive.FollowLinks)
	if err != nil {
		return false, err
	}
	kept, err := statEntry(folder, archive.KeepLinks)
	return err == nil && followed.stamp == kept.stamp, err
}
