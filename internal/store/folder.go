package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Folder is a Store on disk. A blob gets its name by a rename, and only once its hash is known, so
// several processes can share one. Nothing is synced: what a crash damages is found when it is
// read, and then removed.
type Folder struct {
	dir string
}

// OpenFolder returns the store in dir, making it if need be.
func OpenFolder(dir string) (*Folder, error) {
	f := &Folder{dir: archive.ManagedFolder(dir)}
	if err := os.MkdirAll(f.Scratch(), 0o700); err != nil {
		return nil, err
	}
	return f, nil
}

// Scratch is a folder for unfinished files, from which Adopt can take them.
func (f *Folder) Scratch() string { return filepath.Join(f.dir, "tmp") }

// Sweep removes what dead processes left unfinished, apart from recent partials. No other process
// may be using the folder.
func (f *Folder) Sweep() error {
	return errors.Join(archive.Empty(f.Scratch()), f.SweepPartials())
}

// FolderHolds is Has for the Folder in dir, which need not exist and is not made.
func FolderHolds(dir string, ref Ref) bool {
	has, _ := (&Folder{dir: dir}).Has(context.Background(), ref)
	return has
}

func (f *Folder) path(ref Ref) string {
	return filepath.Join(f.dir, string(ref.Hash[:2]), string(ref.Hash))
}

// Has implements Store.
func (f *Folder) Has(_ context.Context, ref Ref) (bool, error) {
	if err := ref.Validate(); err != nil {
		return false, err
	}
	info, err := os.Stat(f.path(ref))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.Size() == ref.Size, err
}

// Put implements Store.
func (f *Folder) Put(ctx context.Context, ref Ref, r io.Reader) error {
	if err := ref.Validate(); err != nil {
		return err
	}
	if err := failpoint.Write(f.path(ref)); err != nil {
		return err
	}
	temp, err := os.CreateTemp(f.Scratch(), "put-")
	if err != nil {
		return err
	}
	err = copyContext(ctx, temp, Verify(ref, io.NopCloser(r)))
	err = errors.Join(err, temp.Close())
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	err = f.install(temp.Name(), ref)
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// Get implements Store. A blob that proves corrupt is removed, so that it can be sent again.
func (f *Folder) Get(_ context.Context, ref Ref) (io.ReadCloser, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(ref))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(ref)
	}
	if err != nil {
		return nil, err
	}
	opened, err := file.Stat()
	if err == nil && opened.Size() != ref.Size {
		err = missing(ref)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &verifier{ReadCloser: file, want: ref, seen: newDigest(), onMismatch: func() error {
		// An undamaged copy may have taken its place meanwhile.
		if now, err := os.Stat(file.Name()); err == nil && os.SameFile(opened, now) {
			_ = os.Remove(file.Name())
		}
		return corrupt(ref)
	}}, nil
}

// Adopt moves a file on the same file system into the store.
func (f *Folder) Adopt(ctx context.Context, path string) (Ref, error) {
	ref, err := sumFile(ctx, path)
	if err != nil {
		return Ref{}, err
	}
	if err := failpoint.Write(f.path(ref)); err != nil {
		return Ref{}, err
	}
	return ref, f.install(path, ref)
}

// AdoptAs is Adopt for a file that must match ref.
func (f *Folder) AdoptAs(ctx context.Context, path string, ref Ref) error {
	actual, err := sumFile(ctx, path)
	if err != nil {
		return err
	}
	if actual != ref {
		return corrupt(ref)
	}
	return f.install(path, ref)
}

// install gives a file the name of its blob. The blob's folder is made only if the rename needs it.
func (f *Folder) install(path string, ref Ref) error {
	failpoint.Step("wrote a blob")
	target := f.path(ref)
	err := os.Rename(path, target)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		err = os.Rename(path, target)
	}
	if err != nil {
		return err
	}
	failpoint.Step("installed a blob")
	return nil
}

func sumFile(ctx context.Context, path string) (Ref, error) {
	file, err := os.Open(path)
	if err != nil {
		return Ref{}, err
	}
	defer file.Close()
	return Sum(ctx, file)
}
