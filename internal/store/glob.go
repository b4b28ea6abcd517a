package store

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/workflow"
)

// Glob implements Disk.
func (userFiles) Glob(ctx context.Context, pattern string, hidden bool) ([]string, error) {
	// The home's own name is no part of the pattern, and cleaning must not take "~" for a folder.
	relative, inHome := strings.CutPrefix(pattern, "~/")
	prefix := ""
	if inHome {
		prefix = "~/"
		relative = "./" + relative
	}
	base, rest := doublestar.SplitPattern(path.Clean(relative))
	dir, err := absolutePath(prefix + base)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be matched: %w", pattern, err)
	}
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if !hidden {
		options = append(options, doublestar.WithNoHidden())
	}
	var matches []string
	err = doublestar.GlobWalk(globFS{ctx, dir}, rest, func(match string, _ fs.DirEntry) error {
		name := path.Join(base, match)
		if name == "." || slices.ContainsFunc(strings.Split(name, "/"), isOurs) {
			return nil
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %q is not UTF-8; rename the file", prefix+name)
		}
		matches = append(matches, prefix+name)
		return nil
	}, options...)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be matched: %w", pattern, err)
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// isOurs reports whether a name is that of a folder or a draft that Tierwise keeps among the user's files.
func isOurs(name string) bool {
	return strings.EqualFold(name, workflow.ReservedFolder) ||
		name == workflow.AsideFolder ||
		draftName.MatchString(name)
}

// globFS is os.DirFS, but it stops with ctx, gives whole paths in its errors, and does not list what is ours.
type globFS struct {
	ctx context.Context
	dir string
}

func (g globFS) Open(name string) (fs.File, error) {
	file, err := os.Open(filepath.Join(g.dir, name))
	if err != nil {
		return nil, g.explain(err)
	}
	return file, nil
}

func (g globFS) Stat(name string) (fs.FileInfo, error) {
	info, err := os.Stat(filepath.Join(g.dir, name))
	return info, g.explain(err)
}

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(g.dir, name))
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return isOurs(entry.Name()) }), g.explain(err)
}

// explain takes a file where a folder was expected for a folder that is not there.
func (g globFS) explain(err error) error {
	if isAbsence(err) {
		err = fs.ErrNotExist
	}
	return cmp.Or(g.ctx.Err(), err)
}
