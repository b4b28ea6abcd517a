package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// staleRecordAge is how long a record is kept once nothing that it names holds its content. A disk may be
// out of reach for a while.
const staleRecordAge = 7 * 24 * time.Hour

// List implements Collector. It leaves out content whose files have changed or gone.
func (f *Folder) List(ctx context.Context) ([]Ref, error) {
	stored, elsewhere, err := f.scan(ctx)
	if err != nil {
		return nil, err
	}
	elsewhere = append(elsewhere, f.memory.refs()...)
	served := make([]Ref, len(elsewhere))
	err = inParallel(ctx, len(elsewhere), func(ctx context.Context, i int) error {
		has, err := f.Has(ctx, elsewhere[i])
		if has {
			served[i] = elsewhere[i]
		} else if path := f.recordPath(elsewhere[i]); err == nil && !changedWithin(path, staleRecordAge) {
			_ = os.Remove(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	refs := slices.DeleteFunc(append(stored, served...), func(ref Ref) bool { return ref == Ref{} })
	slices.SortFunc(refs, func(a, b Ref) int {
		return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Size, b.Size))
	})
	return slices.Compact(refs), nil
}

// scan reads the names of the folder's blobs and trees, and those of its records.
func (d *blobDir) scan(ctx context.Context) (stored, recorded []Ref, err error) {
	var mu sync.Mutex
	err = inParallel(ctx, 256, func(_ context.Context, i int) error {
		entries, err := os.ReadDir(filepath.Join(d.dir, fmt.Sprintf("%02x", i)))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		for _, entry := range entries {
			ref, suffix := parseEntry(entry)
			mu.Lock()
			switch {
			case ref.Validate() != nil:
			case suffix == "", suffix == treeSuffix:
				stored = append(stored, ref)
			case suffix == recordSuffix:
				recorded = append(recorded, ref)
			}
			mu.Unlock()
		}
		return err
	})
	return stored, recorded, err
}

var sizedName = regexp.MustCompile(`^([0-9a-f]+)-([0-9]+)(\.[a-z]+)$`)

// parseEntry undoes path and sizedPath. The Ref is not valid for a file with any other name.
func parseEntry(entry fs.DirEntry) (ref Ref, suffix string) {
	if parts := sizedName.FindStringSubmatch(entry.Name()); parts != nil {
		size, _ := strconv.ParseInt(parts[2], 10, 64)
		return Ref{Hash: Hash(parts[1]), Size: size}, parts[3]
	}
	info, err := entry.Info()
	if err != nil {
		return Ref{}, ""
	}
	return Ref{Hash: Hash(entry.Name()), Size: info.Size()}, ""
}

// Remove implements Collector. A record that was written less than minAge ago is spared too.
func (f *Folder) Remove(ctx context.Context, refs []Ref, minAge time.Duration) (spared []Ref, err error) {
	isSpared := make([]bool, len(refs))
	err = inParallel(ctx, len(refs), func(ctx context.Context, i int) (err error) {
		isSpared[i], err = f.remove(ctx, refs[i], minAge)
		return err
	})
	for i, ref := range refs {
		if isSpared[i] {
			spared = append(spared, ref)
		}
	}
	return spared, err
}

func (f *Folder) remove(ctx context.Context, ref Ref, minAge time.Duration) (spared bool, err error) {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return false, err
	}
	defer unlock()
	isNew := func(path string) bool { return changedWithin(path, minAge) }
	if minAge > 0 && slices.ContainsFunc([]string{f.path(ref), f.treePath(ref), f.recordPath(ref)}, isNew) {
		return true, nil
	}
	f.memory.forget(ref)
	return false, errors.Join(
		f.discard(f.path(ref), ref),
		f.discard(f.treePath(ref), ref),
		removeIfThere(f.recordPath(ref)),
	)
}

// changedWithin goes by the time of change, which a rename sets. A blob's date may be any.
func changedWithin(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	_, changed := Inode(info)
	return time.Since(changed) < age
}
