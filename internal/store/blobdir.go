package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// blobDir is the files of one Folder, which may be a lender's.
//
// What it keeps of one content lies in a subfolder named by the first two digits of the hash:
//
//	HASH                 the blob
//	HASH-SIZE.tree       the blob of a folder, unpacked
//	HASH.stamp           the stamp of a large blob when it was hashed; a tree has one likewise
//	HASH-SIZE.elsewhere  the record of where else on this machine the content lies
type blobDir struct {
	dir string
}

// Scratch is a folder for unfinished files, from which Adopt can take them.
func (d *blobDir) Scratch() string { return filepath.Join(d.dir, "tmp") }

func (d *blobDir) path(ref Ref) string {
	return filepath.Join(d.dir, string(ref.Hash[:2]), string(ref.Hash))
}

func (d *blobDir) treePath(ref Ref) string { return d.sizedPath(ref, treeSuffix) }

// sizedPath names a file that does not show the size of its content, as a blob does.
func (d *blobDir) sizedPath(ref Ref, suffix string) string {
	return d.path(ref) + "-" + strconv.FormatInt(ref.Size, 10) + suffix
}

// discard removes a blob or a tree, with its stamp. One that is not there is no error.
func (d *blobDir) discard(path string, ref Ref) error {
	if needsStamp(ref) {
		defer removeStamp(path)
	}
	if strings.HasSuffix(path, treeSuffix) {
		return d.discardTree(path)
	}
	return removeIfThere(path)
}

// discardIfSame discards what was seen at path. An undamaged copy may have taken its place meanwhile.
func (d *blobDir) discardIfSame(path string, ref Ref, seen fs.FileInfo) {
	if now, err := os.Stat(path); err == nil && os.SameFile(seen, now) {
		_ = d.discard(path, ref)
	}
}

// storedAt looks for a blob or a tree, without reading it.
func (d *blobDir) storedAt(path string, ref Ref) (_ holder, found bool, _ error) {
	info, err := os.Stat(path)
	if isAbsence(err) {
		return holder{}, false, nil
	}
	if err != nil {
		return holder{}, false, err
	}
	isTree := strings.HasSuffix(path, treeSuffix)
	if info.IsDir() != isTree || !isTree && info.Size() != ref.Size {
		return holder{}, false, nil
	}
	if ref.IsVersion() && !d.keepsVersion(path, ref, info) {
		return holder{}, false, nil
	}
	seen := Observation{Ref: ref, Mode: info.Mode(), Links: archive.KeepLinks}
	return holder{Placed: Placed{Path: path, Observation: seen}, store: d, info: info}, true, nil
}

// keepsVersion reports whether a stored version is as it arrived, and drops it if it has changed. One with
// no stamp may be about to get one.
func (d *blobDir) keepsVersion(path string, ref Ref, info fs.FileInfo) bool {
	kept := readStamp(path)
	now, err := readMetadata(path, info, archive.KeepLinks)
	if err != nil || kept == "" {
		return false
	}
	if now.stamp != kept {
		d.discardIfSame(path, ref, info)
	}
	return now.stamp == kept
}

// install gives a file that has just been received the name of its blob. It takes the content's lock, so as
// not to replace an equal blob that is being given its attributes and published.
func (d *blobDir) install(ctx context.Context, path string, ref Ref) error {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return err
	}
	defer unlock()
	return d.installLocked(path, ref)
}

func (d *blobDir) installLocked(path string, ref Ref) error {
	if !needsStamp(ref) {
		return renameInto(path, d.path(ref))
	}
	if ref.IsVersion() {
		// A task may be using the copy that is there, and no hash could tell it that the new one is equal.
		if _, has, _ := d.storedAt(d.path(ref), ref); has {
			return os.Remove(path)
		}
	}
	pastDates().Restore(path, false)
	_, before, err := statOutput(path)
	if err != nil {
		return err
	}
	return moveIn(path, d.path(ref), ref, before)
}

// moveIn renames a file or a tree, and stamps it if it needs that. before is its metadata from before it was found
// to hold ref, so that one which a process has written to since then gets no stamp.
func moveIn(path, target string, ref Ref, before metadata) error {
	if !needsStamp(ref) {
		return renameInto(path, target)
	}
	removeStamp(target)
	if err := renameInto(path, target); err != nil {
		return err
	}
	err := carryStamp(target, before)
	if ref.IsVersion() {
		return err
	}
	// Without its stamp, the blob is only hashed once more.
	return nil
}

func renameInto(path, target string) error {
	failpoint.Step("wrote a blob")
	if err := renameMakingParent(path, target); err != nil {
		return err
	}
	failpoint.Step("installed a blob")
	return nil
}

// renameMakingParent makes the folder that is to hold target only if the rename needs it.
func renameMakingParent(path, target string) error {
	err := os.Rename(path, target)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	return os.Rename(path, target)
}
