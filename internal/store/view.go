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

	mu     sync.Mutex
	places map[Ref][]*place
}

// NewView returns a view of blobs that knows none of the user's files yet.
func NewView(blobs *Folder) (*View, error) {
	// Asking for the umask means changing it, under the feet of other goroutines. So try it out.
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
	return &View{blobs: blobs, umask: fs.ModePerm &^ info.Mode(), places: map[Ref][]*place{}}, nil
}

// Umask is that of this process.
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
	p, seen, err := v.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	r, err = openContent(p.path, seen)
	if err != nil {
		return nil, err
	}
	return &verifier{ReadCloser: r, want: ref, seen: newDigest(), mismatch: func() error {
		p.distrust()
		return fmt.Errorf("%s changed during the run: %w", p.path, failure.ErrCorrupt)
	}}, nil
}

// find returns a place that still holds ref.
func (v *View) find(ctx context.Context, ref Ref) (*place, Observation, error) {
	v.mu.Lock()
	// The list is only ever appended to, so it can be read outside the lock.
	places := v.places[ref]
	v.mu.Unlock()
	for _, p := range slices.Backward(places) {
		if seen, err := p.identify(ctx); err == nil && seen.Ref == ref {
			return p, seen, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, Observation{}, ctx.Err()
	case len(places) > 0:
		return nil, Observation{}, fmt.Errorf("%s changed or went away during the run, and its former content is %w", places[0].path, failure.ErrMissing)
	}
	return nil, Observation{}, missing(ref)
}

// Register serves content from a path where it has just been seen.
func (v *View) Register(path string, seen Observation) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.places[seen.Ref] = append(v.places[seen.Ref], &place{path: path, last: seen})
}
