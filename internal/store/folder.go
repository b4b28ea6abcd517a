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

// Folder is a Store on disk, and a Local, a Collector and a Borrower. A blob gets its name by a rename, and
// only once its hash is known, so several processes can share one. Nothing is synced: what a crash damages
// is found when it is read, and then removed.
type Folder struct {
	blobDir
	umask func() (fs.FileMode, error)
	// memory is nil except in a View. It takes the place of records for the user's own files.
	memory *placesInMemory
}

// OpenFolder returns the store in dir, making it if need be.
func OpenFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(archive.ManagedFolder(dir))
	if err != nil {
		return nil, err
	}
	f := &Folder{blobDir: blobDir{dir}}
	if err := os.MkdirAll(f.Scratch(), 0o700); err != nil {
		return nil, err
	}
	f.dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	f.umask = func() (fs.FileMode, error) { return probeUmask(f.Scratch()) }
	return f, nil
}

// Sweep removes what dead processes left unfinished, apart from recent partials. No other process
// may be using the folder.
func (f *Folder) Sweep() error {
	return errors.Join(archive.Empty(f.Scratch()), f.SweepPartials())
}

// FolderHolds is Has for the Folder in dir, which need not exist and is not made.
func FolderHolds(dir string, ref Ref) bool {
	has, _ := (&Folder{blobDir: blobDir{dir}}).Has(context.Background(), ref)
	return has
}

// Put implements Store.
func (f *Folder) Put(ctx context.Context, ref Ref, r io.Reader) error {
	return f.receive(ctx, ref, r, func(path string) error { return f.install(ctx, path, ref) })
}

// receive writes and checks a new file, and has install take it.
func (d *blobDir) receive(ctx context.Context, ref Ref, r io.Reader, install func(path string) error) error {
	if err := ref.Validate(); err != nil {
		return err
	}
	if err := failpoint.Write(d.path(ref)); err != nil {
		return err
	}
	temp, err := os.CreateTemp(d.Scratch(), "put-")
	if err != nil {
		return err
	}
	err = copyContext(ctx, temp, Verify(ref, io.NopCloser(r)))
	err = errors.Join(err, temp.Close())
	if err != nil {
		_ = os.Remove(temp.Name())
		return err
	}
	err = install(temp.Name())
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// Adopt moves a file on the same file system into the store. begun, unless nil, has hashed a part of it.
func (f *Folder) Adopt(ctx context.Context, path string, begun *GrowingFile) (Ref, error) {
	_, before, err := statOutput(path)
	if err != nil {
		return Ref{}, err
	}
	sum := sumFile
	if begun != nil && begun.hashed() > 0 {
		sum = begun.sum
	}
	ref, err := sum(ctx, path)
	if err != nil {
		return Ref{}, err
	}
	if err := failpoint.Write(f.path(ref)); err != nil {
		return Ref{}, err
	}
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return Ref{}, err
	}
	defer unlock()
	return ref, moveIn(path, f.path(ref), ref, before)
}

// AdoptAs is Adopt for a file that must match ref.
func (f *Folder) AdoptAs(ctx context.Context, path string, ref Ref) error {
	actual, err := sumFile(ctx, path)
	if err != nil {
		return err
	}
	if !ref.admits(actual) {
		return corrupt(ref)
	}
	return f.install(ctx, path, ref)
}

func sumFile(ctx context.Context, path string) (Ref, error) {
	file, err := os.Open(path)
	if err != nil {
		return Ref{}, err
	}
	defer file.Close()
	return Sum(ctx, file)
}
