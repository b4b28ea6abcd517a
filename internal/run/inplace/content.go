package inplace

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// A stamp also changes with chmod, touch, a copy of the folder, or an append by something else. Hashes
// show that the lines' work is still there, so that it is not done twice.

// hashContent hashes what lines have left in a file, and reports whether the history has changed.
// A hash that cannot be taken stays unset, and then any change of the stamp counts as an edit.
func (t *Tracker) hashContent(ctx context.Context, file string, now status) bool {
	h := t.files[file]
	if len(h.Writes) == 0 || h.Content.Hash != "" || !now.regular || now.stamp != h.Stamp {
		return false
	}
	writes := slices.Clone(h.Writes)
	end := now.size
	for i, w := range slices.Backward(writes) {
		if !t.isAppend(file, w) {
			break
		}
		if w.Added.Hash == "" && w.Task != "" {
			writes[i].Added, _ = sumPart(ctx, file, w.Size, end-w.Size)
		}
		end = w.Size
	}
	content, err := sumPart(ctx, file, 0, now.size)
	if err != nil || stat(file).stamp != now.stamp {
		return false
	}
	h.Writes = writes
	h.Content = content
	return true
}

// A match says how much of the lines' work was found in a file whose stamp has changed.
type match uint8

const (
	notFound match = iota
	// intact means that the file starts with all that it held.
	intact
	// amongEdits means that each append is there, but the bytes around them have changed.
	amongEdits
)

// reconcile looks for the lines' work in a file. If it is there, the history is made to fit the file.
func (t *Tracker) reconcile(ctx context.Context, file string, now status) match {
	h := t.files[file]
	if !now.regular || h.Content.Hash == "" {
		return notFound
	}
	awaitTick(now)
	grown := now.size > h.Content.Size
	if (!grown || t.acceptsAppends(file)) && holdsAt(ctx, file, 0, h.Content) {
		if grown {
			t.setWrites(h, append(h.Writes, foreignAppend(h.Content.Size, now.stamp)))
			h.Content = store.Ref{}
		}
		h.Stamp = now.stamp
		return intact
	}
	if t.relocateAppends(ctx, file, now) {
		return amongEdits
	}
	return notFound
}

func foreignAppend(offset int64, version string) state.Write {
	return state.Write{Stamp: version, Undo: state.Truncate, Size: offset}
}

// acceptsAppends reports whether the list ends by appending to a file that it never starts anew.
func (t *Tracker) acceptsAppends(file string) bool {
	endsByAppending := false
	for i, p := range t.places(file) {
		if p.isForeign {
			continue
		}
		w := t.files[file].Writes[i]
		if !t.madeBy(file, w, workflow.Access.BuildsOn) {
			return false
		}
		endsByAppending = t.isAppend(file, w)
	}
	return endsByAppending && !t.makesAnew(file)
}

// relocateAppends finds where each own append lies in an edited file, and reports whether all are there.
// What lies between them and after them becomes foreign appends.
func (t *Tracker) relocateAppends(ctx context.Context, file string, now status) bool {
	h := t.files[file]
	if !t.acceptsAppends(file) {
		return false
	}
	search := newPartSearch(file, now.size)
	if holdsAt(ctx, file, 0, h.Base) {
		search.start = h.Base.Size // the same bytes may have been there before
	}
	first := t.firstUndoable(file)
	places := t.places(file)
	var writes []state.Write
	end := now.size
	nextVersion := now.stamp
	for i := len(h.Writes) - 1; i >= first; i-- {
		w := h.Writes[i]
		if places[i].isForeign {
			continue
		}
		offset, found := search.find(ctx, w, end)
		if !found || !t.isAppend(file, w) {
			return false
		}
		if after := offset + w.Added.Size; after < end {
			writes = append(writes, foreignAppend(after, nextVersion))
		}
		w.Size = offset
		if offset > 0 {
			w.Undo = state.Truncate
		}
		writes = append(writes, w)
		end = offset
		nextVersion = versionAt(h, i)
	}
	slices.Reverse(writes)
	h.Origin = nextVersion
	h.Stamp = now.stamp
	h.Base, _ = sumPart(ctx, file, 0, end) // without it, a further edit stops a run
	h.Content = store.Ref{}
	t.setWrites(h, writes)
	return true
}

// A partSearch looks in a file for bytes of which only the size and the hash are known.
type partSearch struct {
	file string
	// start is the least offset to consider.
	start int64
	// text is the file's content, unless it is too large to search.
	text []byte
	// budget is how many more bytes may be hashed.
	budget int64
}

func newPartSearch(file string, size int64) *partSearch {
	const largest, mostHashed = 64 << 20, 1 << 30
	s := &partSearch{file: file, budget: mostHashed}
	if size <= largest {
		s.text, _ = os.ReadFile(file) // nothing is found in a file that cannot be read
	}
	return s
}

// find returns the offset of an append that ends at or before end. It tries the old offset, the last
// possible one, and then the start of each line.
func (s *partSearch) find(ctx context.Context, w state.Write, end int64) (offset int64, found bool) {
	const leastCost = 1 << 10
	last := end - w.Added.Size
	if w.Added.Hash == "" || last < s.start {
		return 0, false
	}
	for _, offset := range []int64{w.Size, last} {
		if s.start <= offset && offset <= last && holdsAt(ctx, s.file, offset, w.Added) {
			return offset, true
		}
	}
	if end > int64(len(s.text)) {
		return 0, false
	}
	for offset = last; offset > s.start && s.budget > 0; {
		offset = int64(bytes.LastIndexByte(s.text[:offset-1], '\n') + 1)
		s.budget -= max(w.Added.Size, leastCost)
		part, err := store.Sum(ctx, bytes.NewReader(s.text[offset:offset+w.Added.Size]))
		if err == nil && part == w.Added && offset >= s.start {
			return offset, true
		}
	}
	return 0, false
}

// sumPart hashes size bytes of a file, from an offset.
func sumPart(ctx context.Context, name string, offset, size int64) (store.Ref, error) {
	file, err := os.Open(name)
	if err != nil {
		return store.Ref{}, err
	}
	defer file.Close()
	return store.Sum(ctx, io.NewSectionReader(file, offset, size))
}

// holdsAt reports whether a file has the given content at an offset.
func holdsAt(ctx context.Context, file string, offset int64, part store.Ref) bool {
	found, err := sumPart(ctx, file, offset, part.Size)
	return err == nil && found == part
}

// startsWith reports whether a file starts with all that another holds.
func startsWith(ctx context.Context, file, other string) bool {
	whole, start := stat(file), stat(other)
	if !whole.regular || !start.regular || whole.size < start.size {
		return false
	}
	content, err := sumPart(ctx, other, 0, start.size)
	return err == nil && holdsAt(ctx, file, 0, content)
}

func sameContent(ctx context.Context, file, other string) bool {
	return stat(file).size == stat(other).size && startsWith(ctx, file, other)
}
