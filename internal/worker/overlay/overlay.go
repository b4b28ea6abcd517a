// Package overlay lets a task read large files where they lie, as if they were copies in its folder.
//
// The task runs in a mount namespace of its own, where its folder is the upper layer of an overlay file
// system. Each large file is an entry of a lower layer that has the file's attributes and takes its data from
// the original. The kernel copies it into the upper layer before any change. The mounts end with the task's
// last process, however that ends.
package overlay

import (
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// File is a file that the task is to see.
type File struct {
	// Name is its path within the upper folder.
	Name string
	// Source holds its data, and lies within the folder Layer. Files with one Layer need one mount.
	Source, Layer string
	Size          int64
	Mode          fs.FileMode
	Modified      time.Time
	// Placeholder means that an empty file has its name in the upper folder, until the overlay is mounted.
	Placeholder bool
	// Pinned means that the task can still open it once Source has been moved or removed.
	Pinned bool
}

// spec is what the helper is to mount.
type spec struct {
	// Upper takes all that the task writes. The task sees it at View.
	Upper, View string
	Files       []File
}

const (
	specFile = "spec"
	// mountedFile appears in the upper folder once all is in place for the task.
	mountedFile = "mounted"
)

// Mount is the overlay of one run of a command. Call Wrap, Merge and Resolve, in that order.
type Mount struct {
	spec
	// task is the name of the task's folder within the upper one.
	task string
}

// New returns an overlay of the folder above taskDir. view is an empty folder on the same file system, which
// the caller must remove.
func New(taskDir, view string, files []File) *Mount {
	return &Mount{spec: spec{Upper: filepath.Dir(taskDir), View: view, Files: files}, task: filepath.Base(taskDir)}
}

// Wrap returns a command that mounts the overlay and then becomes c.
func (m *Mount) Wrap(c proc.Command) (proc.Command, error) {
	for _, file := range m.Files {
		if !file.Placeholder {
			continue
		}
		if err := Remove(filepath.Join(m.Upper, file.Name)); err != nil {
			return c, err
		}
	}
	// Outside the namespace the task's path is a link to itself. So a process that is given the path, such as
	// a Docker daemon, fails instead of finding a folder that lacks the inputs.
	if err := os.Symlink(m.task, filepath.Join(m.View, m.task)); err != nil {
		return c, err
	}
	file, err := os.Create(filepath.Join(m.View, specFile))
	if err != nil {
		return c, err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(m.spec), file.Close()); err != nil {
		return c, err
	}

	dir := replaceFolder(c.Dir, m.Upper, m.View)
	c.Env = slices.Clone(c.Env)
	if i := slices.Index(c.Env, "PWD="+c.Dir); i >= 0 {
		c.Env[i] = "PWD=" + dir
	}
	if c.Background != nil {
		background := *c.Background
		isResult := background.IsResult
		background.IsResult = func(path string) bool { return isResult(replaceFolder(path, m.View, m.Upper)) }
		c.Background = &background
	}
	c.Dir = m.View
	return throughHelper(c, dir), nil
}

// Began reports whether the overlay was mounted and the command itself was run.
func (m *Mount) Began() bool {
	_, err := os.Lstat(filepath.Join(m.Upper, mountedFile))
	return err == nil
}

func replaceFolder(path, from, to string) string {
	if !pathset.Holds(from, path) {
		return path
	}
	return to + strings.TrimPrefix(path, from)
}
