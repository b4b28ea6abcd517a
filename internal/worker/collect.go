package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// collect moves the outputs into the store. None moves until all are known to be there and have
// been read where need be, as one may be a link to another or lie within it.
func (a attempt) collect(
	ctx context.Context, names []string, begun map[string]*store.GrowingFile, into *store.Folder,
) ([]store.Content, error) {
	if len(names) == 0 {
		return nil, nil
	}
	paths := make([]string, len(names))
	infos := make([]fs.FileInfo, len(names))
	var absent []string
	for i, name := range names {
		paths[i] = a.outputPath(name)
		var err error
		infos[i], err = os.Stat(paths[i])
		if err != nil {
			absent = append(absent, name)
		}
	}
	if len(absent) > 0 {
		return nil, unwritten(absent)
	}
	if err := failpoint.Write(paths[0]); err != nil {
		return nil, fmt.Errorf("output %s: %w", names[0], err)
	}
	if err := checkDistinct(names, infos); err != nil {
		return nil, err
	}
	contents := make([]store.Content, len(names))
	isTree := make([]bool, len(names))
	holdsOutput := parentsOf(names)
	for i, info := range infos {
		var err error
		contents[i], err = store.Describe(paths[i], info, a.task())
		if err != nil {
			return nil, outputError(names[i], err)
		}
		isTree[i] = info.IsDir() && !holdsOutput[names[i]] && a.movableFolder(paths[i], info)
		if isTree[i] {
			continue
		}
		paths[i], err = a.movableFile(paths[i], info)
		if err != nil {
			return nil, outputError(names[i], err)
		}
	}
	for i := range contents {
		var err error
		if isTree[i] {
			contents[i].Ref, err = into.AdoptFolder(ctx, paths[i])
		} else {
			contents[i].Ref, err = into.Adopt(ctx, paths[i], begun[names[i]])
		}
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", names[i], err)
		}
	}
	return contents, nil
}

func (a attempt) outputPath(name string) string {
	return filepath.Join(a.task(), filepath.FromSlash(name))
}

// parentsOf returns all the folders in which these names lie.
func parentsOf(names []string) map[string]bool {
	parents := map[string]bool{}
	for _, name := range names {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			parents[parent] = true
		}
	}
	return parents
}

// outputError is the error for an output that cannot be read. It is the task's failure if the cause
// lies in what the task wrote.
func outputError(name string, err error) error {
	if errors.Is(err, archive.ErrSpecial) || errors.Is(err, archive.ErrLoop) || errors.Is(err, fs.ErrPermission) {
		return taskError(fmt.Sprintf("wrote %s, which cannot be kept: %v", name, err))
	}
	return fmt.Errorf("output %s: %w", name, err)
}

// checkDistinct fails if the site's disk has taken two outputs for one.
func checkDistinct(names []string, infos []fs.FileInfo) error {
	first := make(map[string]int, len(names))
	for i, name := range names {
		key := archive.FoldName(name)
		if other, alike := first[key]; alike && os.SameFile(infos[other], infos[i]) {
			return unfit("the site's disk cannot tell the outputs %q and %q apart", names[other], name)
		}
		first[key] = i
	}
	return nil
}

// movableFile returns a plain file with an output's content that is ours to move: the output itself if
// possible, else a copy.
func (a attempt) movableFile(path string, info fs.FileInfo) (string, error) {
	switch {
	case info.IsDir():
		return a.writeTemp(func(w io.Writer) error { return archive.Pack(w, path, archive.FollowLinks) })
	case !info.Mode().IsRegular():
		return "", archive.ErrSpecial
	case a.movable(path, info):
		return path, nil
	}
	return a.writeTemp(func(w io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	})
}

// movableFolder reports whether a folder, as it is, is all that packing and unpacking it would give.
func (a attempt) movableFolder(path string, info fs.FileInfo) bool {
	if !a.movable(path, info) {
		return false
	}
	errUnmovable := errors.New("it must be packed")
	err := archive.Walk(path, archive.KeepLinks, func(_, _ string, info fs.FileInfo) error {
		if !isOwnPlainEntry(info) {
			return errUnmovable
		}
		return nil
	})
	if err != nil {
		return false
	}
	selfContained, _ := store.IsSelfContained(path)
	return selfContained
}

// isOwnPlainEntry is false for a file with other names, which may be somebody else's, and for whatever
// cannot be read and removed as it is, or has a mode that packing would drop.
func isOwnPlainEntry(info fs.FileInfo) bool {
	switch mode := info.Mode(); mode.Type() {
	case fs.ModeSymlink:
		return true
	case fs.ModeDir:
		// A folder inherits the setgid bit, and so may have it without the task's doing.
		return mode&0o700 == 0o700 && mode&(fs.ModeSetuid|fs.ModeSticky) == 0
	case 0:
		return mode&0o400 != 0 && mode == mode.Perm() && !hardLinked(info)
	}
	return false
}

// movable is false for an output that is not a plain entry of the task's own, is reached through a link, or
// lies in a folder from which it cannot be renamed.
func (a attempt) movable(path string, info fs.FileInfo) bool {
	if !isOwnPlainEntry(info) {
		return false
	}
	for step := path; len(step) >= len(a); step = filepath.Dir(step) {
		seen, err := os.Lstat(step)
		if err != nil {
			return false
		}
		isLink := seen.Mode()&fs.ModeSymlink != 0
		isReadOnlyFolder := seen.IsDir() && seen.Mode()&0o200 == 0
		if isLink || isReadOnlyFolder {
			return false
		}
	}
	return true
}

func (a attempt) writeTemp(write func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(string(a), "output-")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(write(file), file.Close())
}

func unwritten(outputs []string) error { return taskError("did not write " + abbreviate(outputs)) }

// abbreviate lists the first few names, and counts the rest.
func abbreviate(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
