package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// View is the device's Store: a Folder, and beside it the user's own files and folders, which are
// read where they lie. What it knows of those lasts as long as the process.
type View struct {
	blobs *Folder
	umask fs.FileMode

	mu        sync.Mutex
	userFiles map[Ref][]*userFile
}

// NewView returns a view of blobs that knows none of the user's files yet.
func NewView(blobs *Folder) (*View, error) {
	// The call that reads the umask also changes it, which would affect other goroutines. So make a
	// folder and see which permissions it gets.
	probe, err := os.MkdirTemp(blobs.Scratch(), "umask-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(probe)
	if err := os.Mkdir(filepath.Join(probe, "all"), 0o777); err != nil {
		return nil, err
	}
	info, err := os.Stat(filepath.Join(probe, "all"))
	if err != nil {
		return nil, err
	}
	return &View{blobs: blobs, umask: fs.ModePerm &^ info.Mode(), userFiles: map[Ref][]*userFile{}}, nil
}

// Umask returns the umask of this process.
func (v *View) Umask() fs.FileMode { return v.umask }

// Import identifies the file or folder at path and serves it from there, without ever changing it.
// last is what was seen there before, if anything.
func (v *View) Import(ctx context.Context, path string, last Observation) (Observation, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Observation{}, err
	}
	now, err := Identify(ctx, path, last)
	if err != nil {
		return Observation{}, err
	}
	v.Register(path, now)
	return now, nil
}

// Has implements Store. A user's file that has changed no longer counts.
func (v *View) Has(ctx context.Context, ref Ref) (bool, error) {
	if has, err := v.blobs.Has(ctx, ref); has || err != nil {
		return has, err
	}
	_, _, err := v.find(ctx, ref)
	if errors.Is(err, failure.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

// Put implements Store.
func (v *View) Put(ctx context.Context, ref Ref, r io.Reader) error { return v.blobs.Put(ctx, ref, r) }

// Get implements Store.
func (v *View) Get(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	r, err := v.blobs.Get(ctx, ref)
	if !errors.Is(err, failure.ErrMissing) {
		return r, err
	}
	file, seen, err := v.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	r, err = openContent(file.path, seen)
	if err != nil {
		return nil, err
	}
	return &verifier{ReadCloser: r, want: ref, seen: newDigest(), onMismatch: func() error {
		file.clearStamp()
		return fmt.Errorf("%s changed during the run: %w", file.path, failure.ErrCorrupt)
	}}, nil
}

// find returns one of the user's files that still holds ref.
func (v *View) find(ctx context.Context, ref Ref) (*userFile, Observation, error) {
	v.mu.Lock()
	// The list is only ever appended to, so it can be read outside the lock.
	userFiles := v.userFiles[ref]
	v.mu.Unlock()
	for _, file := range slices.Backward(userFiles) {
		seen, err := file.identify(ctx)
		if err == nil && seen.Ref == ref {
			return file, seen, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, Observation{}, ctx.Err()
	case len(userFiles) > 0:
		const format = "%s changed or went away during the run, and its former content is %w"
		return nil, Observation{}, fmt.Errorf(format, userFiles[0].path, failure.ErrMissing)
	}
	return nil, Observation{}, missing(ref)
}

// Register is like Import, for a file or folder that the caller has just identified.
func (v *View) Register(path string, seen Observation) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.userFiles[seen.Ref] = append(v.userFiles[seen.Ref], &userFile{path: path, last: seen})
}

// Received implements Resumable.
func (v *View) Received(ctx context.Context, ref Ref) (int64, error) {
	return v.blobs.Received(ctx, ref)
}

// PutFrom implements Resumable.
func (v *View) PutFrom(ctx context.Context, ref Ref, offset int64, r io.Reader) error {
	return v.blobs.PutFrom(ctx, ref, offset, r)
}

// SweepPartials removes the old partials of the view's Folder.
func (v *View) SweepPartials() error { return v.blobs.SweepPartials() }
