package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// SetAside moves a file, a folder or a link out of the way, and returns its new path.
func SetAside(path string) (to string, err error) {
	to, err = AsidePath(path)
	if err == nil {
		err = os.Rename(path, to)
	}
	if err != nil {
		return "", immovable(path, err)
	}
	failpoint.Step("set a file aside")
	return to, nil
}

// AsidePath returns a free name under which to keep what is now at path, and makes its folder.
func AsidePath(path string) (string, error) {
	moment := filepath.Join(filepath.Dir(path), archive.AsideFolder, time.Now().Format("2006-01-02-150405"))
	to := filepath.Join(moment, filepath.Base(path))
	for n := 2; found(to); n++ {
		to = filepath.Join(moment+"-"+strconv.Itoa(n), filepath.Base(path))
	}
	return to, os.MkdirAll(filepath.Dir(to), 0o777)
}

// IsAsideFolder reports whether a folder holds what was set aside.
func IsAsideFolder(path string) bool { return filepath.Base(path) == archive.AsideFolder }

func immovable(path string, cause error) error {
	return fmt.Errorf("%s is in the way and cannot be moved (%w); "+
		"if it is a mounted disk or a link leads to it, use a folder within it", path, cause)
}

// owner says whose something is that lies under an output's name.
type owner uint8

const (
	// vacant means that nothing is there, or an empty folder.
	vacant owner = iota
	ours
	theirs
)

// examine finds whose the thing at path is. It is ours if it is as a run wrote it, or equals one of
// the others. Whatever cannot be read, or changes meanwhile, is theirs.
func examine(ctx context.Context, path string, written Observation, others ...Ref) owner {
	if !exists(path) {
		return vacant
	}
	info, before, err := lookAtOutput(path)
	if err != nil {
		return theirs
	}
	known := append(others, written.Ref)
	// A file of another size need not be read.
	if info.IsDir() || slices.ContainsFunc(known, func(ref Ref) bool { return ref.Size == info.Size() }) {
		seen, errSeen := IdentifyOutput(ctx, path, written)
		_, after, errAfter := lookAtOutput(path)
		if errSeen == nil && errAfter == nil && after.stamp == before.stamp && slices.Contains(known, seen.Ref) {
			return ours
		}
	}
	if info.IsDir() && isEmpty(path) {
		return vacant
	}
	return theirs
}

// destination is where an output goes. A link under its name is followed, as to a larger disk. But if
// it leads to a file that no run has written, that stays where it is and the link gives way.
func destination(ctx context.Context, path string, content Content, written Observation) (string, error) {
	target, err := Resolve(path)
	if err != nil || target == path {
		return path, err
	}
	if content.Folder && isFolder(target) || examine(ctx, target, written) != theirs {
		return target, nil
	}
	return path, nil
}

// Resolve follows a link to its end, which need not exist. Any other path is returned as it is.
func Resolve(path string) (string, error) {
	const mostLinks, separator = 40, string(filepath.Separator)
	link := path
	for range mostLinks {
		target, _ := os.Readlink(link)
		if target == "" {
			return link, nil
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(link) + separator + target // Join would drop a ".." that follows a link
		}
		dir, name := filepath.Split(strings.TrimRight(target, separator))
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", fmt.Errorf("%s is a link to %s, whose folder cannot be reached: %w", path, target, err)
		}
		link = filepath.Join(dir, name)
	}
	return "", &fs.PathError{Op: "following the link", Path: path, Err: syscall.ELOOP}
}

// RemoveOutput removes what a run wrote at path, unless it has changed since, and reports whether it did.
// A link that leads to it stays.
func (v *View) RemoveOutput(ctx context.Context, path string, written Observation) (removed bool, err error) {
	target, err := Resolve(path)
	if err != nil || examine(ctx, target, written) != ours {
		return false, errors.Join(err, ctx.Err())
	}
	if !isFolder(target) {
		return true, os.Remove(target)
	}
	// It loses its name first, so that no crash leaves a part of it there.
	return true, v.withDraft(target, func(parent *os.Root, name string) error {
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

// ClearStale clears path of anything but an output's present content, which is on another site. It returns
// where something of the user's was moved to, or "".
func (v *View) ClearStale(ctx context.Context, content Content, path string, written Observation) (string, error) {
	if !exists(path) {
		return "", nil
	}
	if removed, err := v.RemoveOutput(ctx, path, written); removed || err != nil {
		return "", err
	}
	target, err := destination(ctx, path, content, written)
	if err != nil || examine(ctx, target, written, content.Ref) != theirs || ctx.Err() != nil {
		return "", errors.Join(err, ctx.Err())
	}
	return SetAside(target)
}

// exists is true in doubt, and found is false.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func found(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 0
}
