package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// draftName matches the names that withDraft and replace use.
var draftName = regexp.MustCompile(`^\.tierwise-[0-9a-f]{16}(-old)?$`)

// withDraft gives build a temporary name, the draft, that can be renamed to path. Afterwards it removes
// whatever has that name.
//
// The draft is in the store's scratch folder, where the user does not see what a crash leaves. If no rename
// works from there, build is called with a draft beside path. The name is derived from path, so that
// the next try removes what this one left.
func (d *blobDir) withDraft(path string, build func(parent *os.Root, draft string) error) error {
	draft := ".tierwise-" + pathSum(path)
	buildIn := func(dir string) error {
		parent, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer parent.Close()
		if err := archive.Remove(filepath.Join(dir, draft)); err != nil {
			return err
		}
		return errors.Join(build(parent, draft), archive.Remove(filepath.Join(dir, draft)))
	}
	if !sameDevice(d.Scratch(), filepath.Dir(path)) {
		return buildIn(filepath.Dir(path))
	}
	// No rename leaves a bind mount. A folder that is not writable cannot be renamed to another parent either.
	err := buildIn(d.Scratch())
	if !errors.Is(err, syscall.EXDEV) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return buildIn(filepath.Dir(path))
}

// sameDevice is false only for two paths that are known to be on different file systems.
func sameDevice(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA != nil || errB != nil || deviceOf(infoA) == deviceOf(infoB)
}

// replace puts draft at path. What was there may be left at draft.
func replace(draft, path string) error {
	if !mayExist(path) {
		return os.Rename(draft, path)
	}
	if !isFolder(path) && !isFolder(draft) {
		return os.Rename(draft, path)
	}
	if err := exchange(draft, path); err == nil {
		return nil
	}
	// This file system cannot swap, so path is absent for a moment, though never partial.
	old := draft + "-old"
	errRemove := archive.Remove(old)
	errRename := os.Rename(path, old)
	if err := errors.Join(errRemove, errRename); err != nil {
		return cannotMove(path, err)
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return archive.Remove(old)
}
