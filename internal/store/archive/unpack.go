package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// maxNameLength is more than any system lets Pack reach. It also bounds the depth of folders.
const maxNameLength = 4096

// Unpack recreates a packed folder within root, which should be empty. It reads r to its end,
// where a reader that checks a hash reports.
//
// The stream may be hostile. Each entry is made anew, directly within a folder that an earlier
// entry made, so none is written outside root, through a link or over another. No more bytes are
// written than are read, and memory does not grow with the number of entries.
func Unpack(r io.Reader, root *os.Root) error {
	u := unpacker{open: []folder{{name: ".", root: root}}, buffer: make([]byte, 32<<10)}
	err := u.unpack(tar.NewReader(r))
	for _, f := range u.open[1:] {
		f.root.Close()
	}
	if failure.KindOf(err) == failure.Full {
		return err
	}
	// Damage is the likelier cause of a malformed entry, and the more useful one to report.
	if _, errRead := io.Copy(io.Discard, r); errRead != nil {
		return errRead
	}
	return err
}

type unpacker struct {
	// open are the folders being filled, outermost first. Pack puts a folder's entries together.
	open   []folder
	buffer []byte
}

type folder struct {
	name string
	root *os.Root
	mode fs.FileMode
}

func (u *unpacker) unpack(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err := u.closeFoldersWithin(".")
			return err
		}
		if err != nil {
			return fmt.Errorf("packed folder: %w", err)
		}
		if err := u.entry(header, archive); err != nil {
			return fmt.Errorf("packed folder: %.200q: %w", header.Name, err)
		}
	}
}

// closeFoldersWithin finishes the folders within dir. Each gets its mode only now, as a read-only one cannot
// be filled.
func (u *unpacker) closeFoldersWithin(dir string) (*os.Root, error) {
	for {
		last := len(u.open) - 1
		inner := u.open[last]
		if inner.name == dir {
			return inner.root, nil
		}
		if last == 0 {
			return nil, errors.New("it does not follow a folder that holds it")
		}
		u.open = u.open[:last]
		errClose := inner.root.Close()
		errMode := u.open[last-1].root.Chmod(path.Base(inner.name), inner.mode)
		if err := errors.Join(errClose, errMode); err != nil {
			return nil, err
		}
	}
}

func (u *unpacker) entry(header *tar.Header, body io.Reader) error {
	name := header.Name
	if header.Typeflag == tar.TypeDir {
		name = strings.TrimSuffix(name, "/")
	}
	switch {
	case len(name) > maxNameLength || !isCleanAndLocal(name):
		return errors.New("not a clean path within the folder")
	case len(header.PAXRecords) > 0:
		// They can make a few bytes stand for a sparse file of any size.
		return errors.New("extended headers are not allowed")
	}
	parent, err := u.closeFoldersWithin(path.Dir(name))
	if err != nil {
		return err
	}
	base := path.Base(name)
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		if err := parent.Mkdir(base, 0o700); err != nil {
			return err
		}
		root, err := parent.OpenRoot(base)
		if err != nil {
			return err
		}
		u.open = append(u.open, folder{name: name, root: root, mode: mode})
		return nil
	case tar.TypeSymlink:
		return parent.Symlink(header.Linkname, base)
	case tar.TypeReg:
		file, err := parent.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, body, u.buffer)
		return errors.Join(err, file.Chmod(mode), file.Close())
	}
	return ErrSpecial
}

func isCleanAndLocal(name string) bool {
	return name != "." && name == path.Clean(name) && filepath.IsLocal(name)
}
