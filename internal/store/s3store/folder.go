package s3store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

// folder is the objects under a prefix.
type folder struct {
	at    location
	files []object
	// markers are empty objects whose keys end in a slash. They stand for folders that may hold nothing.
	markers []object
}

func (u *userFiles) listFolder(ctx context.Context, at location) (folder, error) {
	objects, err := at.all(ctx)
	return newFolder(at, slices.DeleteFunc(objects, func(o object) bool { return u.isReserved(o.location) })), err
}

func newFolder(at location, objects []object) folder {
	f := folder{at: at}
	for _, o := range objects {
		if isFolder(o.key) && o.size == 0 {
			f.markers = append(f.markers, o)
		} else {
			f.files = append(f.files, o)
		}
	}
	return f
}

func (f folder) isAbsent() bool { return len(f.files)+len(f.markers) == 0 }

// stamps gives the stamp of each file, by its key.
func (f folder) stamps() map[string]store.Hash {
	stamps := make(map[string]store.Hash, len(f.files))
	for _, o := range f.files {
		stamps[o.key] = o.stamp()
	}
	return stamps
}

// observe names the folder by its listing.
func (f folder) observe() store.Observation {
	var text strings.Builder
	stamps := f.stamps()
	for _, key := range slices.Sorted(maps.Keys(stamps)) {
		fmt.Fprintf(&text, "%q %s\n", key, stamps[key])
	}
	var newest time.Time
	for _, o := range f.files {
		if o.modified.After(newest) {
			newest = o.modified
		}
	}
	stamp := stampOf(text.String())
	ref := store.VersionRef(f.at.path(), string(stamp), f.bytes())
	return store.Observation{Ref: ref, Mode: folderMode, Stamp: stamp, Dates: datesOf(newest)}
}

func (f folder) bytes() (total int64) {
	for _, o := range f.files {
		total += o.size
	}
	return total
}

// manifest says what was last published as a folder. It tells a run's objects from the user's once the
// folder as a whole has changed.
type manifest struct {
	Ref     store.Ref             `json:"ref"`
	Stamp   store.Hash            `json:"stamp"`
	Objects map[string]store.Hash `json:"objects"`
}

func (u *userFiles) manifestOf(at location) record[manifest] {
	return record[manifest]{u.Store, u.recordKey("folder", at)}
}

func (u *userFiles) lookAtFolder(ctx context.Context, at location, query store.Query) (store.Finding, error) {
	f, err := u.listFolder(ctx, at)
	if err != nil || f.isAbsent() {
		return store.Finding{Absent: err == nil}, err
	}
	seen, err := u.identifyFolder(ctx, f, query.Last, query.Output)
	return store.Finding{Observation: seen, Bytes: f.bytes()}, err
}

func (u *userFiles) identifyFolder(
	ctx context.Context, f folder, last store.Observation, isOutput bool,
) (store.Observation, error) {
	seen := f.observe()
	if seen.Stamp == last.Stamp && last.Hash != "" {
		seen.Ref = last.Ref
		return seen, nil
	}
	if !isOutput {
		return seen, nil
	}
	published, err := u.manifestOf(f.at).read(ctx)
	if seen.Stamp == published.Stamp {
		seen.Ref = published.Ref
	}
	return seen, err
}

// currentFolder returns the objects under the path and what they hold together.
func (out *output) currentFolder(ctx context.Context) (folder, store.Observation, error) {
	f, err := out.listFolder(ctx, out.at)
	if err != nil || f.isAbsent() {
		return f, store.Observation{}, err
	}
	seen, err := out.identifyFolder(ctx, f, out.written, true)
	return f, seen, err
}

// setAsideUsersObjects copies aside the objects that no run wrote, and those that have changed since.
func (out *output) setAsideUsersObjects(ctx context.Context, f folder) error {
	if len(f.files) == 0 || f.observe().Stamp == out.written.Stamp {
		return nil
	}
	published, err := out.manifestOf(out.at).read(ctx)
	if err != nil {
		return err
	}
	var users syncMap[string, object]
	err = forEach(ctx, f.files, func(ctx context.Context, listed object) error {
		if published.Objects[listed.key] == listed.stamp() {
			return nil
		}
		o, err := listed.head(ctx)
		if err != nil {
			return err
		}
		if o == nil || o.stamp() != listed.stamp() {
			return fmt.Errorf("%s: %w", listed.location, errChanged)
		}
		m, isMarked := out.markOn(*o)
		isFromInterruptedRun := isMarked && !m.isOutdatedBy(out.written) && m.hash != published.Ref.Hash
		if !isFromInterruptedRun {
			users.set(o.key, *o)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.setAside(ctx, slices.Collect(maps.Values(users.snapshot()))...)
}
