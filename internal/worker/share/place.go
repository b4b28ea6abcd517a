package share

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Target is where an input goes.
type Target struct {
	// Parent is the folder that is to hold it, and Path its absolute path, at which there is nothing yet.
	Parent *os.Root
	Path   string
}

// putFunc makes one file at path.
type putFunc func(file node, path string) error

// place makes the nodes anew at a path. Each file that has data is made by put.
func place(ctx context.Context, nodes []node, at string, put putFunc) error {
	for _, n := range nodes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := n.make(n.pathAt(at), put); err != nil {
			return err
		}
	}
	// Folders get their attributes last, as a read-only one cannot be filled.
	for _, n := range slices.Backward(nodes) {
		if n.info.IsDir() {
			n.giveAttributes(n.pathAt(at))
		}
	}
	return nil
}

func (n node) make(path string, put putFunc) error {
	switch {
	case n.hasData():
		return put(n, path)
	case n.info.Mode().IsRegular():
		return n.createEmpty(path)
	case n.info.IsDir():
		return os.Mkdir(path, 0o700)
	case n.info.Mode().Type() == fs.ModeSymlink:
		text, err := os.Readlink(n.source)
		if err != nil {
			return err
		}
		return os.Symlink(text, path)
	}
	return archive.ErrSpecial
}

// giveAttributes reports no error, because some disks take no attributes.
func (n node) giveAttributes(path string) {
	_ = os.Chmod(path, n.mode)
	_ = os.Chtimes(path, time.Time{}, n.modified)
}

// create makes a new file with the node's attributes.
func (n node) create(path string, fill func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(fill(file), file.Close())
	n.giveAttributes(path)
	return err
}

func (n node) createEmpty(path string) error {
	return n.create(path, func(*os.File) error { return nil })
}

func copyFile(n node, path string) error {
	source, err := os.Open(n.source)
	if err != nil {
		return err
	}
	defer source.Close()
	return n.create(path, func(file *os.File) error {
		_, err := io.Copy(file, source)
		return err
	})
}

func cloneOrCopy(n node, path string) error {
	if err := store.Clone(n.source, path); err != nil {
		return copyFile(n, path)
	}
	n.giveAttributes(path)
	return nil
}

// canClone tries to clone the first file to path, and removes the clone.
func canClone(nodes []node, path string) bool {
	i := slices.IndexFunc(nodes, node.hasData)
	return i >= 0 && store.Clone(nodes[i].source, path) == nil && os.Remove(path) == nil
}
