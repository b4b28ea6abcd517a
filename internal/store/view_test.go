package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/archive"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errOf(_ Publication, err error) error { return err }

func newView(t *testing.T) *View {
	blobs, err := OpenFolder(t.TempDir())
	check(t, err)
	v, err := NewView(blobs)
	check(t, err)
	return v
}

func write(t *testing.T, path, body string) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(body), 0o644))
	return path
}

func put(t *testing.T, v *View, body string) Ref {
	ref, err := Sum(t.Context(), strings.NewReader(body))
	check(t, err)
	check(t, v.Put(t.Context(), ref, strings.NewReader(body)))
	return ref
}

func putFolder(t *testing.T, v *View, name string) Ref {
	var packed bytes.Buffer
	check(t, archive.Pack(&packed, filepath.Dir(write(t, filepath.Join(t.TempDir(), name), name)), archive.KeepLinks))
	return put(t, v, packed.String())
}

func read(t *testing.T, v *View, ref Ref) error {
	r, err := v.Get(t.Context(), ref)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(io.Discard, r)
	return err
}

func isStored(f *Folder, ref Ref) bool {
	return surelyExists(f.path(ref)) || surelyExists(f.treePath(ref))
}

func names(t *testing.T, dir string) string {
	entries, err := os.ReadDir(dir)
	check(t, err)
	var list []string
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return strings.Join(list, " ")
}

func TestImportedFileIsServedUntilItChanges(t *testing.T) {
	for _, folder := range []bool{false, true} {
		v := newView(t)
		file := write(t, filepath.Join(t.TempDir(), "data", "input"), "before")
		path := file
		if folder {
			path = filepath.Dir(file)
		}
		seen, err := v.Import(t.Context(), path, Observation{})
		check(t, err)
		ref := seen.Ref
		if isStored(v.Folder, ref) {
			t.Error("Import made a copy")
		}
		then := time.Unix(1e9, 0)
		check(t, os.Chtimes(file, then, then))
		check(t, read(t, v, ref))

		// Should a stamp ever miss a change, the reader still finds it.
		write(t, file, "after!")
		info, err := os.Stat(path)
		check(t, err)
		meta, err := readMetadata(path, info, archive.FollowLinks)
		check(t, err)
		v.memory.of(ref)[0].Stamp = meta.stamp
		if err := read(t, v, ref); !errors.Is(err, failure.ErrCorrupt) || !strings.Contains(err.Error(), path) {
			t.Errorf("reading a changed file: %v", err)
		}
		if has, err := v.Has(t.Context(), ref); has || err != nil {
			t.Errorf("Has = %v, %v", has, err)
		}
		if err := read(t, v, ref); !errors.Is(err, failure.ErrMissing) || !strings.Contains(err.Error(), path) {
			t.Errorf("reading it again: %v", err)
		}
	}
}

func TestPublishMovesTheBlobAndStillServesIt(t *testing.T) {
	v := newView(t)
	ref := put(t, v, "result")
	blob, err := os.Stat(v.path(ref))
	check(t, err)
	path := write(t, filepath.Join(t.TempDir(), "out"), "older result")
	check(t, errOf(v.Publish(t.Context(), Content{Ref: ref}, path, Observation{})))
	published, err := os.Stat(path)
	check(t, err)
	if isStored(v.Folder, ref) || !os.SameFile(blob, published) {
		t.Error("the blob was copied")
	}
	if published.Mode() != 0o666&^v.Umask() {
		t.Errorf("the result has mode %v", published.Mode())
	}
	check(t, read(t, v, ref))
	check(t, errOf(v.Publish(t.Context(), Content{Ref: ref}, path, Observation{})))
	check(t, read(t, v, ref))
}

func TestEqualResultsArePublishedAtOnceAsSeparateFiles(t *testing.T) {
	v, dir := newView(t), t.TempDir()
	ref := put(t, v, "same")
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			var err error
			if i%3 == 0 {
				err = v.Put(t.Context(), ref, strings.NewReader("same"))
			}
			content := Content{Ref: ref, Executable: i%2 == 0}
			_, publishErr := v.Publish(t.Context(), content, filepath.Join(dir, fmt.Sprint(i)), Observation{})
			readErr := read(t, v, ref)
			if err := errors.Join(err, publishErr, readErr); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for i := range 40 {
		path := filepath.Join(dir, fmt.Sprint(i))
		info, err := os.Stat(path)
		check(t, err)
		if body, _ := os.ReadFile(path); string(body) != "same" || (info.Mode()&0o100 != 0) != (i%2 == 0) {
			t.Errorf("result %d holds %q with mode %v", i, body, info.Mode())
		}
		write(t, path, "edited")
	}
}

func TestPublishLeavesAnEqualInputInPlace(t *testing.T) {
	v, dir := newView(t), t.TempDir()
	seen, err := v.Import(t.Context(), write(t, filepath.Join(dir, "in"), "same"), Observation{})
	check(t, err)
	check(t, errOf(v.Publish(t.Context(), seen.Content(), filepath.Join(dir, "out"), Observation{})))
	if got := names(t, dir); got != "in out" {
		t.Errorf("the folder holds %s", got)
	}
}

func TestPublishedFolderReplacesTheOldOneWhole(t *testing.T) {
	v, path := newView(t), filepath.Join(t.TempDir(), "out")
	var written Observation
	for _, name := range []string{"first", "second"} {
		ref := putFolder(t, v, name)
		done, err := v.Publish(t.Context(), Content{Ref: ref, Folder: true}, path, written)
		check(t, err)
		written = done.Observation
		kept := isStored(v.Folder, ref)
		inside := names(t, path)
		beside := names(t, filepath.Dir(path))
		if kept || inside != name || beside != "out" {
			t.Errorf("blob kept: %v; the folder holds %s, beside %s", kept, inside, beside)
		}
		check(t, read(t, v, ref))
	}
}

func TestAStampSparesHashingAndMissesNoChange(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "input"), "before")
	future := time.Now().Add(1000 * time.Hour)
	check(t, os.Chtimes(path, future, future))
	var first Observation
	for first.Stamp == "" { // a file that has only just changed gets none
		var err error
		first, err = Identify(t.Context(), path, Observation{})
		check(t, err)
	}
	marked := first
	marked.Size++
	if again, err := Identify(t.Context(), path, marked); err != nil || again != marked {
		t.Errorf("an unchanged file was read again: %+v, %v", again, err)
	}
	// This change shows in neither size nor date.
	write(t, path, "after!")
	check(t, os.Chtimes(path, future, future))
	if now, err := Identify(t.Context(), path, first); err != nil || now.Ref == first.Ref {
		t.Errorf("a change was missed: %+v, %v", now, err)
	}
}
