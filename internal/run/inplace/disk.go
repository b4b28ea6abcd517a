package inplace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// The stamps of what is not a file.
const (
	absent = ""
	// folder is that of every folder, since its files have stamps of their own.
	folder = "folder"
)

// A status is what can be told of a file without reading it.
type status struct {
	// stamp differs after any change.
	stamp   string
	size    int64
	changed time.Time
	regular bool
}

func stat(name string) status {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return status{}
	case info.IsDir():
		return status{stamp: folder}
	case info.Mode().IsRegular():
		inode, changed := store.Inode(info)
		stamp := fmt.Sprintf("%x %x %x %x", info.Size(), inode, info.ModTime().UnixNano(), changed.UnixNano())
		return status{stamp: stamp, size: info.Size(), changed: changed, regular: true}
	}
	target, err := os.Readlink(name)
	if err != nil {
		return status{} // a pipe or a device holds nothing
	}
	return status{stamp: "link to " + target}
}

// survey looks at all that a use covers on the disk, and at the files to which links among that lead.
func (t *Tracker) survey(use workflow.PathUse) map[string]status {
	found := map[string]status{}
	for _, match := range matches(use.Path) {
		// What cannot be read is passed over, as no task can read it either.
		_ = filepath.WalkDir(match, func(name string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return nil
			}
			if entry.IsDir() && t.isOwnFolder(name) {
				return fs.SkipDir
			}
			if s := stat(name); s.stamp != absent {
				found[filepath.ToSlash(name)] = s
			}
			if entry.Type() == fs.ModeSymlink && name != use.Path {
				addTarget(found, name)
			}
			if entry.IsDir() && use.Access.IgnoresContent() {
				return fs.SkipDir
			}
			return nil
		})
	}
	return found
}

func addTarget(found map[string]status, link string) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return
	}
	if s := stat(target); s.regular {
		found[filepath.ToSlash(target)] = s
	}
}

// isOwnFolder reports whether a folder is one that Tierwise itself writes to.
func (t *Tracker) isOwnFolder(name string) bool {
	base := filepath.Base(name)
	return base == workflow.ReservedFolder || base == workflow.AsideFolder || name == t.results
}

// matches lists what a pattern matches, and the pattern itself, since its wildcards may have been quoted.
func matches(name string) []string {
	names := []string{name}
	if !pathset.IsPattern(name) {
		return names
	}
	found, _ := filepath.Glob(pathset.Glob(name))
	for _, match := range found {
		if pathset.Covers(name, filepath.ToSlash(match)) {
			names = append(names, match)
		}
	}
	return names
}

// awaitTick returns once any further change to a file is sure to give it another stamp.
func awaitTick(s status) {
	for s.regular && store.TooRecent(s.changed) {
		time.Sleep(5 * time.Millisecond)
	}
}

// copyStart makes a new file of the first bytes of another, with its mode and date.
func copyStart(from, to string, size int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(target, source, size)
	err = errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
	if err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// appendPart adds size bytes of one file, from an offset, to the end of another, which may not exist yet.
func appendPart(from, to string, offset, size int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_APPEND, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.CopyN(target, io.NewSectionReader(source, offset, size), size)
	return errors.Join(err, target.Close())
}

// copyAside keeps a copy of a file under the name of another, in the folder for what is set aside.
func copyAside(from, file string) (string, error) {
	aside, err := store.AsidePath(file)
	if err != nil {
		return "", err
	}
	return aside, copyStart(from, aside, stat(from).size)
}

// discard removes something that was set aside, and the folders that held nothing else.
func discard(aside string) {
	for os.Remove(aside) == nil && filepath.Base(aside) != workflow.AsideFolder {
		aside = path.Dir(aside)
	}
}
