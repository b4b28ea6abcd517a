//go:build unix

package share

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTrimKeepsTheCopiesInUseAndTheNewestThatFit(t *testing.T) {
	blobs, err := store.OpenFolder(t.TempDir())
	check(t, err)
	c := newCopies(t.TempDir())
	defer c.stopTimer()
	const size = 10_000
	join := func(name string) *use {
		body := strings.Repeat(name, size)[:size]
		ref, err := store.Sum(t.Context(), strings.NewReader(body))
		check(t, err)
		check(t, blobs.Put(t.Context(), ref, strings.NewReader(body)))
		attempt := filepath.Join(c.attempts, name)
		check(t, os.Mkdir(attempt, 0o700))
		u, err := c.join(t.Context(), blobs, store.Content{Ref: ref}, attempt)
		check(t, err)
		return u
	}
	leftAgo := func(name string, ago time.Duration) *use {
		u := join(name)
		u.leave(t.Context())
		check(t, os.Chtimes(filepath.Dir(u.mark()), time.Time{}, time.Now().Add(-ago)))
		return u
	}
	running, crashed := join("running"), join("crashed")
	newer, older, idle := leftAgo("newer", 0), leftAgo("older", time.Second), leftAgo("idle", idleLimit)
	expect := func(want ...*use) {
		t.Helper()
		found, err := filepath.Glob(filepath.Join(c.dir, "*", dataName))
		check(t, err)
		if len(found) != len(want) {
			t.Errorf("there are %d copies, want %d", len(found), len(want))
		}
		for _, u := range want {
			if !u.looksIntact() {
				t.Errorf("the copy of %s is gone", u.attempt)
			}
		}
	}
	expect(running, crashed, newer, older, idle)
	c.trim(100 * size)
	expect(running, crashed, newer, older)
	c.trim(size * 3 / 2)
	expect(running, crashed, newer)
	check(t, os.Remove(filepath.Join(c.attempts, "crashed")))
	c.trim(0)
	expect(running)
}
