package store

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
)

// View is the device's Store: a Folder that keeps in memory, and not in records, which of the user's own
// files and folders hold what. Each run learns that anew from the project's state.
type View struct {
	*Folder
	mask fs.FileMode
}

// NewView returns a view of blobs that knows none of the user's files yet.
func NewView(blobs *Folder) (*View, error) {
	mask, err := blobs.umask()
	if err != nil {
		return nil, err
	}
	folder := &Folder{
		blobDir: blobs.blobDir,
		umask:   func() (fs.FileMode, error) { return mask, nil },
		memory:  &placesInMemory{places: map[Ref][]place{}, index: map[placeKey]int{}},
	}
	return &View{Folder: folder, mask: mask}, nil
}

// probeUmask makes a folder and sees which permissions it gets. The call that reads the umask also changes
// it, which would affect other goroutines.
func probeUmask(scratch string) (fs.FileMode, error) {
	probe := filepath.Join(scratch, "umask-"+rand.Text())
	if err := os.Mkdir(probe, 0o777); err != nil {
		return 0, err
	}
	defer os.Remove(probe)
	info, err := os.Stat(probe)
	if err != nil {
		return 0, err
	}
	return fs.ModePerm &^ info.Mode(), nil
}

// Umask returns the umask of this process.
func (v *View) Umask() fs.FileMode { return v.mask }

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

// Register is like Import, for a file or folder that the caller has just identified.
func (v *View) Register(path string, seen Observation) {
	// This fails only for a Ref that no content has.
	_ = v.register(context.Background(), seen.Ref, place{Placed: Placed{Path: path, Observation: seen}})
}

// Places lists the user's files that were last seen to hold some content. It reads no disk.
func (v *View) Places(ref Ref) (places []Placed) {
	v.memory.mu.Lock()
	defer v.memory.mu.Unlock()
	for _, p := range v.memory.places[ref] {
		places = append(places, p.Placed)
	}
	return places
}
