package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// holder is a file or a folder in which content has been found.
type holder struct {
	// A stored holder has no Stamp or Dates until it has been verified.
	Placed
	// store is the folder whose blob or tree it is, and info what was seen of it. Both are nil for one of
	// the user's files.
	store *blobDir
	info  fs.FileInfo
}

// Has implements Store. A user's file that has changed no longer counts.
func (f *Folder) Has(ctx context.Context, ref Ref) (bool, error) {
	if err := ref.Validate(); err != nil {
		return false, err
	}
	// This needs no lock, and so does not wait while the blob is being hashed.
	if _, has, err := f.storedAt(f.path(ref), ref); has || err != nil {
		return has, err
	}
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return false, err
	}
	defer unlock()
	_, err = f.find(ctx, ref)
	if errors.Is(err, failure.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

// find looks for content in the folder, among the user's files and in its lenders. The error is
// failure.ErrMissing if it is nowhere. The caller holds the content's lock.
func (f *Folder) find(ctx context.Context, ref Ref) (holder, error) {
	s := search{ref: ref}
	h, found, err := s.in(ctx, &f.blobDir, f.memory.of(ref))
	if found || err != nil {
		return h, err
	}
	for _, dir := range s.lenders {
		// A lender that is out of reach has nothing to lend.
		if h, found, _ := s.in(ctx, &blobDir{dir}, nil); found {
			return h, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return holder{}, ctx.Err()
	case s.former != "":
		const format = "%s changed or went away during the run, and its former content is %w; run again"
		return holder{}, fmt.Errorf(format, s.former, failure.ErrMissing)
	}
	return holder{}, missing(ref)
}

// search is one call of find.
type search struct {
	ref Ref
	// lenders are those of the folder that was last searched in vain.
	lenders []string
	// former is one of the user's files that no longer holds the content.
	former string
}

// in searches one folder, and the places that it has in memory. A record is written before a blob or a tree
// is moved, so each is looked for before the record is read.
func (s *search) in(ctx context.Context, d *blobDir, inMemory []place) (_ holder, found bool, _ error) {
	if h, found, err := d.storedAt(d.path(s.ref), s.ref); found || err != nil {
		return h, found, err
	}
	if h, found, _ := s.among(ctx, inMemory); found {
		return h, true, nil
	}
	tree, hasTree, errTree := d.storedAt(d.treePath(s.ref), s.ref)
	r, errRecord := d.readRecord(s.ref)
	if err := errors.Join(errTree, errRecord); err != nil {
		return holder{}, false, err
	}
	s.lenders = r.Lenders
	h, found, learnt := s.among(ctx, r.Places)
	if len(learnt) > 0 {
		// If this fails, the files are only hashed once more.
		_ = d.recordPlaces(s.ref, learnt...)
	}
	// A tree that is also among the user's files is likely to be removed soon.
	if found {
		return h, true, nil
	}
	return tree, hasTree, nil
}

// among returns the latest place that still holds the content. It updates those that it had to hash, and
// returns them too.
func (s *search) among(ctx context.Context, places []place) (_ holder, found bool, learnt []place) {
	for i, p := range slices.Backward(places) {
		s.former = p.Path
		entry, err := statEntry(p.Path, p.Links)
		if err != nil || !entry.info.IsDir() && entry.bytes != s.ref.Size {
			continue
		}
		now, err := entry.identify(ctx, p.Observation)
		if err != nil {
			continue
		}
		if now.Stamp != p.Stamp {
			places[i].Observation = now
			learnt = append(learnt, places[i])
		}
		if now.Ref == s.ref {
			return holder{Placed: Placed{Path: p.Path, Observation: now}}, true, learnt
		}
	}
	return holder{}, false, learnt
}

// findSound is find for a holder that has been verified. It passes over those that prove damaged.
func (f *Folder) findSound(ctx context.Context, ref Ref) (holder, error) {
	// There may be a blob and a tree, and another process may move one between the search and the check.
	const tries = 3
	var failed error
	for range tries {
		h, err := f.find(ctx, ref)
		if errors.Is(err, failure.ErrMissing) && errors.Is(failed, failure.ErrCorrupt) {
			break
		}
		if err != nil {
			return holder{}, err
		}
		failed = h.verify(ctx)
		if failed == nil {
			return h, nil
		}
		if !errors.Is(failed, failure.ErrCorrupt) && !h.hasMoved() {
			break
		}
	}
	return holder{}, failed
}

// verify hashes a stored holder unless its stamp vouches for it, and removes it if it is damaged. One of
// the user's files was verified as it was found.
func (h *holder) verify(ctx context.Context) error {
	if h.store == nil {
		return nil
	}
	last := Observation{Ref: h.Ref}
	if needsStamp(h.Ref) {
		last.Stamp = readStamp(h.Path)
	}
	meta, err := readMetadata(h.Path, h.info, h.Links)
	if err != nil {
		return err
	}
	now, err := entry{path: h.Path, links: h.Links, info: h.info, metadata: meta}.identify(ctx, last)
	if err != nil {
		return err
	}
	if now.Ref != h.Ref {
		h.store.discardIfSame(h.Path, h.Ref, h.info)
		return corrupt(h.Ref)
	}
	if needsStamp(h.Ref) && now.Stamp != last.Stamp && now.Stamp != "" {
		// If this fails, the blob is only hashed once more.
		_ = writeStamp(h.Path, now.Stamp)
	}
	h.Observation = now
	return nil
}

// hasMoved reports whether a blob or a tree has left the path at which it was found.
func (h *holder) hasMoved() bool {
	if h.store == nil {
		return false
	}
	now, err := os.Stat(h.Path)
	return err != nil || !os.SameFile(h.info, now)
}

// Recheck implements Rechecker.
func (f *Folder) Recheck(ctx context.Context, ref Ref) error {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return err
	}
	defer unlock()
	h, err := f.find(ctx, ref)
	if err != nil || ref.IsVersion() {
		return err
	}
	if h.store != nil {
		removeStamp(h.Path)
		return h.verify(ctx)
	}
	f.clearStamps(ref)
	_, err = f.find(ctx, ref)
	return err
}

// clearStamps has the user's files that hold ref hashed again, even if their metadata is unchanged. The
// caller holds the content's lock.
func (f *Folder) clearStamps(ref Ref) {
	r, _ := f.readRecord(ref)
	for _, places := range [][]place{f.memory.of(ref), r.Places} {
		for i := range places {
			places[i].Stamp = ""
		}
	}
	_ = f.recordPlaces(ref, r.Places...)
}
