package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Folder is a Store on disk, and a Local, a Collector and a Borrower. A blob gets its name by a rename, and
// only once its hash is known, so several processes can share one. Nothing is synced: what a crash damages
// is found when it is read, and then removed.
//
// What it keeps of one content lies in a subfolder named by the first two digits of the hash:
//
//	HASH                 the blob
//	HASH-SIZE.tree       the blob of a folder, unpacked
//	HASH.stamp           the stamp of a large blob when it was hashed; a tree has one likewise
//	HASH-SIZE.elsewhere  the record of where else on this machine the content lies
type Folder struct {
	dir   string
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
	f := &Folder{dir: dir}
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

func (f *Folder) treePath(ref Ref) string { return f.sizedPath(ref, treeSuffix) }

// sizedPath names a file that does not show the size of its content, as a blob does.
func (f *Folder) sizedPath(ref Ref, suffix string) string {
	return f.path(ref) + "-" + strconv.FormatInt(ref.Size, 10) + suffix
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

// Adopt moves a file on the same file system into the store. begun, unless nil, has hashed a part of it.
func (f *Folder) Adopt(ctx context.Context, path string, begun *GrowingFile) (Ref, error) {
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
	return ref, moveIn(path, f.path(ref), ref)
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
	return f.install(path, ref)
}

// install gives a file that has just been received the name of its blob.
func (f *Folder) install(path string, ref Ref) error {
	if !needsStamp(ref) {
		return moveIn(path, f.path(ref), ref)
	}
	if ref.IsVersion() {
		// A task may be using the copy that is there, and no hash could tell it that the new one is equal.
		if _, has, _ := f.storedAt(f.path(ref), ref); has {
			return os.Remove(path)
		}
	}
	pastDates().Restore(path, false)
	return moveIn(path, f.path(ref), ref)
}

// moveIn renames a file or a tree that is known to hold ref, and stamps it if it needs that.
func moveIn(path, target string, ref Ref) error {
	if !needsStamp(ref) {
		return renameInto(path, target)
	}
	_, before, err := statOutput(path)
	if err != nil {
		return err
	}
	removeStamp(target)
	if err := renameInto(path, target); err != nil {
		return err
	}
	err = carryStamp(target, before)
	if ref.IsVersion() {
		return err
	}
	// Without its stamp, the blob is only hashed once more.
	return nil
}

func renameInto(path, target string) error {
	failpoint.Step("wrote a blob")
	if err := renameMakingParent(path, target); err != nil {
		return err
	}
	failpoint.Step("installed a blob")
	return nil
}

// renameMakingParent makes the folder that is to hold target only if the rename needs it.
func renameMakingParent(path, target string) error {
	err := os.Rename(path, target)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	return os.Rename(path, target)
}

// discard removes a blob or a tree, with its stamp. One that is not there is no error.
func (f *Folder) discard(path string, ref Ref) error {
	if needsStamp(ref) {
		defer removeStamp(path)
	}
	if strings.HasSuffix(path, treeSuffix) {
		return f.discardTree(path)
	}
	return removeIfThere(path)
}

// discardIfSame discards what was seen at path. An undamaged copy may have taken its place meanwhile.
func (f *Folder) discardIfSame(path string, ref Ref, seen fs.FileInfo) {
	if now, err := os.Stat(path); err == nil && os.SameFile(seen, now) {
		_ = f.discard(path, ref)
	}
}

func sumFile(ctx context.Context, path string) (Ref, error) {
	file, err := os.Open(path)
	if err != nil {
		return Ref{}, err
	}
	defer file.Close()
	return Sum(ctx, file)
}
