package overlay

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Merge makes the upper folder an ordinary one after the command has ended. It then holds all that the task
// left, but for the files that the task has not touched.
func (m *Mount) Merge() error {
	whiteouts := map[string]bool{}
	m.Files = slices.DeleteFunc(m.Files, func(f File) bool {
		path, info := m.coverOf(f.Name)
		if info != nil && info.Mode()&fs.ModeCharDevice != 0 {
			whiteouts[path] = true
		}
		return info != nil
	})
	for path := range whiteouts {
		if err := Remove(path); err != nil {
			return err
		}
	}
	// The task may have made links with the path by which it knew its folder.
	seen := filepath.Join(m.View, m.task)
	_ = os.Remove(seen)
	return os.Symlink(filepath.Join(m.Upper, m.task), seen)
}

// coverOf returns what in the upper folder hides a lower file, or a nil info if nothing does.
func (m *Mount) coverOf(name string) (path string, info fs.FileInfo) {
	path = m.Upper
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		var err error
		info, err = os.Lstat(path)
		if err != nil {
			return "", nil
		}
		if !info.IsDir() || isOpaque(path) {
			break
		}
	}
	return path, info
}

// Resolve copies into the upper folder the untouched files that the outputs hold or lead to.
func (m *Mount) Resolve(ctx context.Context, outputs []string) error {
	paths := make([]string, len(outputs))
	for i, output := range outputs {
		paths[i] = filepath.Join(m.Upper, m.task, output)
	}
	paths = slices.DeleteFunc(paths, m.isComplete)
	if len(paths) == 0 {
		return nil
	}
	// An empty file takes the place of each, so that links can be followed.
	for _, f := range m.Files {
		path := filepath.Join(m.Upper, f.Name)
		create := func() error { return os.WriteFile(path, nil, 0o600) }
		if err := changeName(path, create); err != nil {
			return err
		}
	}
	reached, complete := reachedFrom(paths)
	for _, f := range m.Files {
		path := filepath.Join(m.Upper, f.Name)
		var err error
		if reached[path] || !complete {
			err = f.copyTo(path)
		} else {
			err = Remove(path)
		}
		err = errors.Join(err, ctx.Err())
		if err != nil {
			return err
		}
	}
	return nil
}

// isComplete reports whether the upper folder surely has all of an output.
func (m *Mount) isComplete(path string) bool {
	name := strings.TrimPrefix(path, m.Upper+"/")
	if slices.ContainsFunc(m.Files, func(f File) bool { return pathset.Holds(name, f.Name) }) {
		return false
	}
	if resolved, _ := filepath.EvalSymlinks(path); resolved != path {
		return false
	}
	hasLink := false
	err := filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		hasLink = hasLink || err == nil && entry.Type() == fs.ModeSymlink
		return err
	})
	return err == nil && !hasLink
}

func isPlainFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// reachedFrom returns the paths, with no links in them, of all that is read when these paths are stored.
func reachedFrom(paths []string) (reached map[string]bool, complete bool) {
	reached = map[string]bool{}
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		reached[path] = true
		if isPlainFile(path) {
			continue
		}
		err = archive.Walk(path, archive.FollowLinks, func(path, _ string, _ fs.FileInfo) error {
			reached[path] = true
			return nil
		})
		if err != nil {
			return nil, false
		}
	}
	return reached, true
}

func (f File) copyTo(path string) error {
	source, err := os.Open(f.Source)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, source, f.Size)
	return errors.Join(err, file.Chmod(f.Mode), file.Close(), os.Chtimes(path, time.Time{}, f.Modified))
}

// Remove removes a file, even from a read-only folder, and leaves the folder's attributes as they were.
func Remove(path string) error { return changeName(path, func() error { return os.Remove(path) }) }

// changeName calls a function that adds or removes path, and leaves the attributes of its folder as they were.
func changeName(path string, change func() error) error {
	dir := filepath.Dir(path)
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode()&0o200 == 0 {
		_ = os.Chmod(dir, info.Mode()|0o200)
		defer func() { _ = os.Chmod(dir, info.Mode()) }()
	}
	err = change()
	_ = os.Chtimes(dir, time.Time{}, info.ModTime())
	return err
}
