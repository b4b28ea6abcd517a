package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/base/atomicfile"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// saveFile writes a file whole or not at all, and never over the project's own two files.
// project may be nil.
func saveFile(path string, project *tierwise.Project, write func(io.Writer) error) error {
	if err := refuseInput(path, project); err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() { // a pipe or a device cannot be replaced
		err = writeInPlace(path, write)
	} else {
		err = replace(path, old, write)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// refuseInput fails if path is one of the files of project, which may be nil.
func refuseInput(path string, project *tierwise.Project) error {
	if path == "" || project == nil {
		return nil
	}
	if sameFile(path, project.Platform.Path) || reads(project.Graph.Whole(), path) {
		return fmt.Errorf("%s is one of the inputs; choose another name to write to", path)
	}
	return nil
}

// reads reports whether a workflow was read from a file, or is supplied with it.
func reads(g *workflow.Graph, path string) bool {
	w := g.Workflow
	isPath := func(name string) bool {
		return filepath.Base(name) == filepath.Base(path) && sameFile(path, w.DevicePath(name))
	}
	isSupplied := func(f workflow.Node) bool { return f.Producer == workflow.None && isPath(f.Name) }
	return sameFile(path, w.Path) || slices.ContainsFunc(w.Sources, isPath) || slices.ContainsFunc(g.Files, isSupplied)
}

// replace keeps the mode and the group of the old file, which is nil if there is none.
func replace(path string, old fs.FileInfo, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return atomicfile.Write(path, 0o666, func(file *os.File) error {
		if old != nil {
			store.CopyAccess(old, file.Name())
		}
		return write(file)
	})
}

func writeInPlace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
