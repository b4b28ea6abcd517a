package sitetest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// CollectedStore is a store from which blobs can be removed.
type CollectedStore interface {
	store.Store
	store.Collector
}

// RunCollector holds a store to the contract of store.Collector.
func RunCollector(t *testing.T, s CollectedStore) {
	var refs []store.Ref
	for _, body := range []string{"", "stays", strings.Repeat("large", 300_000)} {
		ref, err := store.Sum(t.Context(), strings.NewReader(body))
		check(t, err)
		check(t, s.Put(t.Context(), ref, strings.NewReader(body)))
		refs = append(refs, ref)
	}
	expectListed := func(want ...bool) {
		t.Helper()
		listed, err := s.List(t.Context())
		check(t, err)
		for i, ref := range refs {
			expectServed(t, s, ref, want[i])
			if slices.Contains(listed, ref) != want[i] {
				t.Errorf("blob %d is listed: %v", i, !want[i])
			}
		}
	}
	unwanted := []store.Ref{refs[0], refs[2]}
	if spared, err := s.Remove(t.Context(), unwanted, time.Hour); err != nil || !slices.Equal(spared, unwanted) {
		t.Errorf("with new blobs, Remove = %v, %v", spared, err)
	}
	expectListed(true, true, true)
	for range 2 {
		if spared, err := s.Remove(t.Context(), unwanted, 0); err != nil || len(spared) > 0 {
			t.Errorf("Remove = %v, %v", spared, err)
		}
		expectListed(false, true, false)
	}
	if _, err := s.Remove(t.Context(), []store.Ref{{Hash: "../up"}}, 0); err == nil {
		t.Error("a malformed hash was taken")
	}
}

func borrowing(r diskRig) {
	dir, err := r.other.files.Dir(r.Context())
	check(r, err)
	borrow := func(content store.Content, dir string, want bool) {
		r.Helper()
		if lent, err := r.files.Borrow(r.Context(), content.Ref, dir); err != nil || lent != want {
			r.Errorf("Borrow = %v, %v; want %v", lent, err, want)
		}
		expectServed(r.T, r.files, content.Ref, want)
	}
	for name, script := range map[string]string{"file": "echo lent >out", "folder": "mkdir out; echo lent >out/a"} {
		content := r.make(r.other, script)
		stored := r.other.stored(content.Ref)
		borrow(content, r.top, false)
		borrow(content, r.path("absent"), false)
		borrow(content, dir, true)
		r.make(r.openedDisk, "grep -rc lent in >out", worker.File{Path: "in", Content: content})
		if r.stored(content.Ref) != nil {
			r.Errorf("the %s was copied", name)
		}
		r.publish(content, name, store.Observation{})
		r.expectMoved(stored, r.path(name))
		expectServed(r.T, r.other.files, content.Ref, true)
	}

	// What the lender publishes is still lent, and what the borrower removes is not the lender's.
	content := r.make(r.other, "echo moves >out")
	borrow(content, dir, true)
	_, err = r.other.disk.Publish(r.Context(), content, r.path("moved"), store.Observation{})
	check(r, err)
	expectServed(r.T, r.files, content.Ref, true)
	r.publish(content, "copy", store.Observation{})
	_, err = r.files.Remove(r.Context(), []store.Ref{content.Ref}, 0)
	check(r, err)
	expectServed(r.T, r.files, content.Ref, false)
	expectServed(r.T, r.other.files, content.Ref, true)
	r.expect(r.path("moved"), "moves\n")
}

func borrowingAFile(r diskRig) {
	file := r.settled(r.write("file", "borrowed"))
	elsewhere := file
	elsewhere.Path = r.write("equal", "borrowed")
	for _, c := range []struct {
		file store.Placed
		want bool
	}{{elsewhere, false}, {store.Placed{Path: r.path("absent")}, false}, {file, true}} {
		if lent, err := r.files.BorrowFile(r.Context(), c.file); err != nil || lent != c.want {
			r.Errorf("%s: BorrowFile = %v, %v", c.file.Path, lent, err)
		}
		expectServed(r.T, r.files, file.Ref, c.want)
	}
	r.publish(file.Content(), "out", store.Observation{})
	r.expect(file.Path, "borrowed")
}
