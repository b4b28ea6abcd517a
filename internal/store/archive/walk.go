package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// Links says what a walk does with a link that leads out of its folder. One that stays within the
// folder, or leads to no file or folder, is always visited as a link.
type Links uint8

const (
	// FollowLinks visits what the link leads to, under the link's name. It is how a task's files are
	// read, so it also leaves out what has been set aside.
	FollowLinks Links = iota
	// KeepLinks visits the link itself.
	KeepLinks
)

// ErrLoop marks a link that cannot be followed to an end.
var ErrLoop = errors.New("a link to a folder that holds it")

// Visit is given an entry's path on disk, and its slash-separated name within the folder.
type Visit func(path, name string, info fs.FileInfo) error

// Walk visits everything below dir in order of name. It follows dir if that is a link.
func Walk(dir string, links Links, visit Visit) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	return walker{links: links, visit: visit, roots: []string{dir}}.folder(dir, "")
}

type walker struct {
	links Links
	visit Visit
	// roots are the folder that is walked, and those that links have led to on the way here.
	roots []string
}

func (w walker) folder(dir, name string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == workflow.AsideFolder && w.links == FollowLinks {
			continue
		}
		if err := w.entry(filepath.Join(dir, entry.Name()), path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) entry(path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink && w.links == FollowLinks {
		target, targetInfo, err := w.externalTarget(path)
		isWithinTarget := func(path string) bool { return isWithin(target, path) }
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case target == "":
			// It is visited as a link.
		case isWithinTarget(path) || slices.ContainsFunc(w.roots, isWithinTarget):
			return fmt.Errorf("%s is %w", name, ErrLoop)
		default:
			path, info = target, targetInfo
			w.roots = append(slices.Clip(w.roots), target)
		}
	}
	if err := w.visit(path, name, info); err != nil {
		return err
	}
	if !info.IsDir() {
		return nil
	}
	return w.folder(path, name)
}

// externalTarget returns the file or folder that a link leads to. It returns "" for a link that can stay a
// link: one that would still work in a copy of the folder, or that leads to no file or folder.
func (w walker) externalTarget(link string) (target string, info fs.FileInfo, err error) {
	info, err = os.Stat(link)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil, err
	}
	if info == nil || !info.IsDir() && !info.Mode().IsRegular() {
		return "", nil, nil
	}
	text, errText := os.Readlink(link)
	target, err = filepath.EvalSymlinks(link)
	err = errors.Join(errText, err)
	if err != nil {
		return "", nil, err
	}
	root := w.roots[len(w.roots)-1]
	folder, err := filepath.Rel(root, filepath.Dir(link))
	if !filepath.IsAbs(text) && filepath.IsLocal(filepath.Join(folder, text)) && isWithin(root, target) {
		return "", nil, err
	}
	return target, info, err
}

// isWithin reports whether a path is a folder, or lies in it.
func isWithin(folder, path string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(path+separator, strings.TrimSuffix(folder, separator)+separator)
}
