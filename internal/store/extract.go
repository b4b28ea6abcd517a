package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Extract is ExtractFile or ExtractFolder. It restores no attributes.
func Extract(ctx context.Context, from Source, content Content, root *os.Root, name string) error {
	if content.Folder {
		return ExtractFolder(ctx, from, content.Ref, root, name)
	}
	return ExtractFile(ctx, from, content.Ref, root, name, content.Executable)
}

// ExtractFile writes a blob to a new file within root. The file is never a link to the source, so
// changing it harms nothing. After an error the caller must discard it.
func ExtractFile(ctx context.Context, from Source, ref Ref, root *os.Root, name string, executable bool) error {
	r, err := from.Get(ctx, ref)
	if err != nil {
		return err
	}
	defer r.Close()
	if source, ok := r.(*trustedReader); ok {
		if cloned := source.cloneTo(root, name, fileMode(executable)); cloned {
			return nil
		}
	}
	if source, blob := localBlob(r); blob != nil && ref.Size >= minCloneSize {
		if err := clone(blob, root, name, fileMode(executable)); err == nil {
			return checkClone(ctx, source, root, name)
		}
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode(executable))
	if err != nil {
		return err
	}
	return errors.Join(copyContext(ctx, file, r), file.Close())
}

// Clone makes a new file at path that shares the blocks of source until either is changed. Where the file system
// cannot do that, it fails and leaves nothing. The content is not checked.
func Clone(source, path string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return clone(file, parent, filepath.Base(path), 0o600)
}

// minCloneSize is the size below which a copy is as quick as a clone.
const minCloneSize = 64 << 10

// cloneTo makes a clone that the stamp vouches for, or reports false and leaves nothing.
func (t *trustedReader) cloneTo(root *os.Root, name string, mode fs.FileMode) bool {
	if err := clone(t.file, root, name, mode); err != nil {
		return false
	}
	if !hasStamp(t.file, t.stamp) {
		_ = root.Remove(name)
		return false
	}
	return true
}

// localBlob returns the file that r reads and checks, or a nil file if r is any other kind of reader.
func localBlob(r io.Reader) (*verifier, *os.File) {
	source, ok := r.(*verifier)
	if !ok {
		return nil, nil
	}
	file, _ := source.ReadCloser.(*os.File)
	return source, file
}

// checkClone hashes the clone, not its source, which may have changed in between.
func checkClone(ctx context.Context, source *verifier, root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	actual, err := Sum(ctx, file)
	if err == nil && !source.want.admits(actual) {
		return source.fail()
	}
	return err
}

// ExtractFolder unpacks a blob as a new folder within root. After an error the caller must
// discard it.
func ExtractFolder(ctx context.Context, from Source, ref Ref, root *os.Root, name string) error {
	r, err := from.Get(ctx, ref)
	if err != nil {
		return err
	}
	defer r.Close()
	detach := context.AfterFunc(ctx, func() { r.Close() })
	defer detach()
	if err := root.Mkdir(name, 0o777); err != nil {
		return err
	}
	folder, err := root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	err = archive.Unpack(r, folder)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// fileMode is the mode of a new file, before the umask.
func fileMode(executable bool) fs.FileMode {
	if executable {
		return 0o777
	}
	return 0o666
}
