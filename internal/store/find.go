package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// holder is a file or a folder in which content has been found.
type holder struct {
	// A stored holder has no Stamp or Dates until it has been verified.
	Placed
	// store is the Folder whose blob or tree it is, and info what was seen of it. Both are nil for one of
	// the user's files.
	store *Folder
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

// storedAt looks for a blob or a tree, without reading it.
func (f *Folder) storedAt(path string, ref Ref) (_ holder, found bool, _ error) {
	info, err := os.Stat(path)
	if isAbsence(err) {
		return holder{}, false, nil
	}
	if err != nil {
		return holder{}, false, err
	}
	isTree := strings.HasSuffix(path, treeSuffix)
	if info.IsDir() != isTree || !isTree && info.Size() != ref.Size {
		return holder{}, false, nil
	}
	if ref.IsVersion() && !f.keepsVersion(path, ref, info) {
		return holder{}, false, nil
	}
	seen := Observation{Ref: ref, Mode: info.Mode(), Links: archive.KeepLinks}
	return holder{Placed: Placed{Path: path, Observation: seen}, store: f, info: info}, true, nil
}

// keepsVersion reports whether a stored version is as it arrived, and drops it if it has changed. One with
// no stamp may be about to get one.
func (f *Folder) keepsVersion(path string, ref Ref, info fs.FileInfo) bool {
	kept := readStamp(path)
	now, err := readMetadata(path, info, archive.KeepLinks)
	if err != nil || kept == "" {
		return false
	}
	if now.stamp != kept {
		f.discardIfSame(path, ref, info)
	}
	return now.stamp == kept
}

// find looks for content in the folder, among the user's files and in its lenders. The error is
// failure.ErrMissing if it is nowhere. The caller holds the content's lock.
func (f *Folder) find(ctx context.Context, ref Ref) (holder, error) {
	s := search{ref: ref}
	h, found, err := s.in(ctx, f)
	if found || err != nil {
		return h, err
	}
	for _, dir := range s.lenders {
		// A lender that is out of reach has nothing to lend.
		if h, found, _ := s.in(ctx, &Folder{dir: dir}); found {
			return h, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return holder{}, ctx.Err()
	case s.former != "":
		const format = "%s changed or went away during the run, and its former content is %w"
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

// in searches one folder. A record is written before a blob or a tree is moved, so each is looked for
// before the record is read.
func (s *search) in(ctx context.Context, f *Folder) (_ holder, found bool, _ error) {
	if h, found, err := f.storedAt(f.path(s.ref), s.ref); found || err != nil {
		return h, found, err
	}
	if h, found, _ := s.among(ctx, f.memory.of(s.ref)); found {
		return h, true, nil
	}
	tree, hasTree, errTree := f.storedAt(f.treePath(s.ref), s.ref)
	r, errRecord := f.readRecord(s.ref)
	if err := errors.Join(errTree, errRecord); err != nil {
		return holder{}, false, err
	}
	s.lenders = r.Lenders
	h, found, learnt := s.among(ctx, r.Places)
	if len(learnt) > 0 {
		// If this fails, the files are only hashed once more.
		_ = f.recordPlaces(s.ref, learnt...)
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
