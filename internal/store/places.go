package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// place is one of the user's files or folders, with what it held when it was last observed. That need no
// longer be the content under which it is listed.
type place struct {
	Placed
	// Published means that Publish put it there. SetAside is what that call moved to make way for it, so that
	// a repeated call can tell of it too.
	Published bool   `json:",omitempty"`
	SetAside  string `json:",omitempty"`
}

// record says where else on this machine one content lies. Its users hold the content's lock.
type record struct {
	// Places are in the order in which they were added.
	Places []place `json:",omitempty"`
	// Lenders are the paths of other Folders.
	Lenders []string `json:",omitempty"`
}

const recordSuffix = ".elsewhere"

// maxPlaces keeps a record small where thousands of files are equal. The latest are kept.
const maxPlaces = 32

func (d *blobDir) recordPath(ref Ref) string { return d.sizedPath(ref, recordSuffix) }

// readRecord takes a damaged record for an empty one.
func (d *blobDir) readRecord(ref Ref) (record, error) {
	text, err := os.ReadFile(d.recordPath(ref))
	if isAbsence(err) {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	var r record
	if errSyntax := json.Unmarshal(text, &r); errSyntax != nil {
		r = record{}
	}
	return r, nil
}

func (d *blobDir) writeRecord(ref Ref, r record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A draft beside the record spares parallel writers the lock of one folder.
	path := d.recordPath(ref)
	draft := path + "." + rand.Text()
	err = os.WriteFile(draft, text, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(draft, text, 0o600))
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// recordPlaces adds places to a record on disk. It writes nothing if they are all there.
func (d *blobDir) recordPlaces(ref Ref, places ...place) error {
	r, err := d.readRecord(ref)
	if err != nil {
		return err
	}
	changed := false
	for _, p := range places[max(0, len(places)-maxPlaces):] {
		// The dates of a folder are long, and are read again with its stamp.
		p.Dates = archive.Dates{}
		if slices.Contains(r.Places, p) {
			continue
		}
		r.Places = slices.DeleteFunc(r.Places, func(old place) bool { return old.Path == p.Path })
		r.Places = append(r.Places, p)
		changed = true
	}
	if !changed {
		return nil
	}
	r.Places = r.Places[max(0, len(r.Places)-maxPlaces):]
	return d.writeRecord(ref, r)
}

// register has the folder serve one content from the user's files.
func (f *Folder) register(ctx context.Context, ref Ref, places ...place) error {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return err
	}
	defer unlock()
	if f.memory == nil {
		return f.recordPlaces(ref, places...)
	}
	for _, p := range places {
		f.memory.add(ref, p)
	}
	return nil
}

// placeAt returns what is known of one path that has held ref.
func (f *Folder) placeAt(ref Ref, path string) (_ place, found bool) {
	if f.memory != nil {
		return f.memory.at(ref, path)
	}
	r, _ := f.readRecord(ref)
	for _, p := range r.Places {
		if p.Path == path {
			return p, true
		}
	}
	return place{}, false
}

// recordsPublications reports whether another process may look for a blob that has been published.
func (f *Folder) recordsPublications() bool { return f.memory == nil || f.memory.lends.Load() }

// placesInMemory are the places that a View knows. A nil one knows none.
type placesInMemory struct {
	// lends is set once another site may be borrowing blobs, and so must learn where they are moved to.
	lends atomic.Bool

	mu     sync.Mutex
	places map[Ref][]place
	index  map[placeKey]int
}

type placeKey struct {
	ref  Ref
	path string
}

// of returns a list that only the holder of the content's lock may use.
func (m *placesInMemory) of(ref Ref) []place {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.places[ref]
}

func (m *placesInMemory) add(ref Ref, p place) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := placeKey{ref, p.Path}
	if i, known := m.index[key]; known {
		m.places[ref][i] = p
		return
	}
	m.index[key] = len(m.places[ref])
	m.places[ref] = append(m.places[ref], p)
}

func (m *placesInMemory) at(ref Ref, path string) (place, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, known := m.index[placeKey{ref, path}]
	if !known {
		return place{}, false
	}
	return m.places[ref][i], true
}

func (m *placesInMemory) forget(ref Ref) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.places[ref] {
		delete(m.index, placeKey{ref, p.Path})
	}
	delete(m.places, ref)
}

func (m *placesInMemory) refs() []Ref {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.places))
}
