package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// large is text of a size that gets a stamp.
var large = strings.Repeat("0123456789abcde\n", minStampedSize/16+1000)

func newFolder(t *testing.T) *Folder {
	f, err := OpenFolder(t.TempDir())
	check(t, err)
	return f
}

func putAs(t *testing.T, f *Folder, ref Ref, body string) Ref {
	check(t, f.Put(t.Context(), ref, strings.NewReader(body)))
	return ref
}

func refOf(t *testing.T, body string) Ref {
	ref, err := Sum(t.Context(), strings.NewReader(body))
	check(t, err)
	return ref
}

func readAll(t *testing.T, f *Folder, ref Ref) error { return read(t, &View{Folder: f}, ref) }

func locate(t *testing.T, f *Folder, content Content) Placed {
	t.Helper()
	placed, err := f.Locate(t.Context(), content)
	check(t, err)
	return placed
}

// flip changes a file's first byte and nothing else.
func flip(t *testing.T, path string) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	_, err = file.WriteString("X")
	check(t, errors.Join(err, file.Close()))
}

// rot is flip as a failing disk does it, with no sign in the metadata.
func rot(t *testing.T, path string) {
	flip(t, path)
	_, meta, err := statOutput(path)
	check(t, errors.Join(err, writeStamp(path, meta.stamp)))
}

func adoptTree(t *testing.T, f *Folder, bodies ...string) Content {
	dir := filepath.Join(t.TempDir(), "folder")
	for i, body := range bodies {
		write(t, filepath.Join(dir, strconv.Itoa(i)), body)
	}
	pastDates().Restore(dir, true)
	ref, err := f.AdoptFolder(t.Context(), dir)
	check(t, err)
	return Content{Ref: ref, Folder: true}
}

func TestADamagedBlobIsFoundByEveryUse(t *testing.T) {
	for _, body := range []string{"small", large} {
		f := newFolder(t)
		content := Content{Ref: refOf(t, body)}
		for name, use := range map[string]func() error{
			"get":  func() error { return readAll(t, f, content.Ref) },
			"copy": func() error { return Copy(t.Context(), content.Ref, f, newFolder(t)) },
			"locate": func() error {
				_, err := f.Locate(t.Context(), content)
				return err
			},
			"publish": func() error {
				return errOf(f.Publish(t.Context(), content, filepath.Join(t.TempDir(), "out"), Observation{}))
			},
		} {
			flip(t, f.path(putAs(t, f, content.Ref, body)))
			err := use()
			if left := names(t, filepath.Dir(f.path(content.Ref))); !errors.Is(err, failure.ErrCorrupt) || left != "" {
				t.Errorf("%s of %d bytes: got %v, and %q is left", name, len(body), err, left)
			}
		}
	}
}

func TestAStampSparesHashingUntilAReaderObjects(t *testing.T) {
	f := newFolder(t)
	ref := refOf(t, large)
	for name, object := range map[string]func(){
		"recheck": func() { Recheck(t.Context(), f, ref) },
		"copy":    func() { _ = Copy(t.Context(), ref, f, newFolder(t)) },
		"restart": func() {
			path := f.path(ref)
			text, err := json.Marshal(stampFile{readStamp(path), boot{Host: thisBoot().Host, ID: "earlier"}})
			check(t, err)
			write(t, path+stampSuffix, string(text))
			_ = readAll(t, f, ref)
		},
	} {
		if readStamp(f.path(putAs(t, f, ref, large))) == "" {
			t.Fatal("a new blob has no stamp")
		}
		rot(t, f.path(ref))
		check(t, readAll(t, f, ref))
		locate(t, f, Content{Ref: ref})
		object()
		if isStored(f, ref) {
			t.Errorf("after a %s, the damaged blob is still there", name)
		}
	}
}

func TestOnlyALargeBlobGainsAStampWhenItIsRead(t *testing.T) {
	for body, want := range map[string]bool{"small": false, large: true} {
		f := newFolder(t)
		ref := refOf(t, body)
		// Older releases left just this file.
		path := write(t, f.path(ref), body)
		placed, err := f.Find(t.Context(), ref)
		if err != nil || placed.Path != path || placed.Stamp == "" || surelyExists(path+stampSuffix) != want {
			t.Errorf("Find = %+v, %v; want a stamp kept: %v", placed, err, want)
		}
		removeStamp(path)
		check(t, readAll(t, f, ref))
		if surelyExists(path+stampSuffix) != want {
			t.Errorf("after Get, want a stamp kept: %v", want)
		}
	}
}

func TestAChangeDuringATrustedReadIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(path string)
		isSound       bool
	}{
		"a rename":    {func(string) {}, func(path string) { check(t, os.Chmod(path, 0o644)) }, true},
		"an edit":     {func(path string) { flip(t, path) }, func(string) {}, false},
		"edit undone": {func(path string) { flip(t, path) }, func(path string) { write(t, path, large) }, false},
	} {
		f := newFolder(t)
		ref := putAs(t, f, refOf(t, large), large)
		r, err := f.Get(t.Context(), ref)
		check(t, err)
		c.before(f.path(ref))
		_, err = io.CopyN(io.Discard, r, 10)
		check(t, err)
		c.after(f.path(ref))
		_, err = io.Copy(io.Discard, r)
		check(t, r.Close())
		if (err == nil) != c.isSound {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAVersionIsKeptOnlyWhileItsStampHolds(t *testing.T) {
	for _, body := range []string{"small", large} {
		f, next := newFolder(t), newFolder(t)
		ref := VersionRef("bucket/key", "tag", int64(len(body)))
		if err := f.Put(t.Context(), ref, strings.NewReader(body[1:])); !errors.Is(err, failure.ErrCorrupt) {
			t.Errorf("with too few bytes, Put = %v", err)
		}
		putAs(t, f, ref, body)
		placed := locate(t, f, Content{Ref: ref})
		putAs(t, f, ref, body)
		if now, err := Identify(t.Context(), placed.Path, placed.Observation); err != nil || now.Ref != ref {
			t.Errorf("Identify = %+v, %v", now, err)
		}
		check(t, Copy(t.Context(), ref, f, next))
		check(t, errOf(next.Publish(t.Context(), Content{Ref: ref}, filepath.Join(t.TempDir(), "out"), Observation{})))
		check(t, readAll(t, next, ref))
		flip(t, placed.Path)
		if err := readAll(t, f, ref); !errors.Is(err, failure.ErrMissing) || isStored(f, ref) {
			t.Errorf("a changed version gave %v", err)
		}
	}
}

func TestLocateUnpacksAFolderOnceAndKeepsOneForm(t *testing.T) {
	source := newFolder(t)
	content := adoptTree(t, source, large, "small")
	r, err := source.Get(t.Context(), content.Ref)
	check(t, err)
	packed, err := io.ReadAll(r)
	check(t, errors.Join(err, r.Close()))
	for _, ref := range []Ref{content.Ref, VersionRef("bucket/folder/", "tag", content.Size)} {
		f := newFolder(t)
		var first Placed
		for range 2 {
			putAs(t, f, ref, string(packed))
			placed := locate(t, f, Content{Ref: ref, Folder: true})
			first = cmp.Or(first, placed)
			if placed != first || placed.Ref != ref || placed.Stamp == "" && ref.IsVersion() ||
				names(t, placed.Path) != "0 1" || surelyExists(f.path(ref)) {
				t.Errorf("Locate = %+v, and first gave %+v", placed, first)
			}
		}
		check(t, readAll(t, f, ref))
		// A file may have the same bytes as a packed folder.
		if body, _ := os.ReadFile(locate(t, f, Content{Ref: ref}).Path); !bytes.Equal(body, packed) {
			t.Error("the folder was not given as a file")
		}
		check(t, f.discard(f.path(ref), ref))
		flip(t, filepath.Join(first.Path, "1"))
		if _, err := f.Locate(t.Context(), Content{Ref: ref, Folder: true}); err == nil || isStored(f, ref) {
			t.Errorf("with a damaged tree, Locate gave %v", err)
		}
	}
}

func TestLocateGivesNoFolderWithLinksThatLeadOut(t *testing.T) {
	v, top := newView(t), t.TempDir()
	folder := filepath.Dir(write(t, filepath.Join(top, "folder", "own"), "own"))
	for _, inPlace := range []bool{true, false} {
		if !inPlace {
			check(t, os.Symlink(write(t, filepath.Join(top, "outside"), "far"), filepath.Join(folder, "link")))
		}
		seen, err := v.Import(t.Context(), folder, Observation{})
		check(t, err)
		placed := locate(t, v.Folder, seen.Content())
		plain, err := IsSelfContained(placed.Path)
		if err != nil || !plain || placed.Ref != seen.Ref || isStored(v.Folder, seen.Ref) == inPlace {
			t.Errorf("Locate = %+v, %v; want it in place: %v", placed, err, inPlace)
		}
	}
}

func TestATreeIsReadOnWhileItIsPublished(t *testing.T) {
	f := newFolder(t)
	content := adoptTree(t, f, large, "second", "third")
	r, err := f.Get(t.Context(), content.Ref)
	check(t, err)
	defer r.Close()
	var packed bytes.Buffer
	_, err = io.CopyN(&packed, r, 2000)
	check(t, err)
	check(t, errOf(f.Publish(t.Context(), content, filepath.Join(t.TempDir(), "out"), Observation{})))
	if got, err := Sum(t.Context(), io.MultiReader(&packed, r)); err != nil || got != content.Ref {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestAnEqualTreeReplacesOnlyADamagedOne(t *testing.T) {
	f := newFolder(t)
	content := adoptTree(t, f, large)
	for _, isDamaged := range []bool{false, true} {
		file := filepath.Join(f.treePath(content.Ref), "0")
		held, err := os.Open(file)
		check(t, err)
		before, err := held.Stat()
		check(t, err)
		if isDamaged {
			flip(t, file)
		}
		adoptTree(t, f, large)
		check(t, readAll(t, f, content.Ref))
		if after, _ := os.Stat(file); os.SameFile(before, after) == isDamaged {
			t.Errorf("damaged: %v, yet replaced: %v", isDamaged, !isDamaged)
		}
		check(t, held.Close())
	}
}

func TestARecordIsWrittenOnceAndStaysSmall(t *testing.T) {
	f, top := newFolder(t), t.TempDir()
	files := make([]Placed, 2*maxPlaces)
	for i := range files {
		files[i].Path = write(t, filepath.Join(top, strconv.Itoa(i)), "equal")
		files[i].Ref = refOf(t, "equal")
	}
	path := f.recordPath(files[0].Ref)
	check(t, f.UserFiles().Register(t.Context(), files))
	first, err := os.Stat(path)
	check(t, err)
	check(t, f.UserFiles().Register(t.Context(), files))
	r, err := f.readRecord(files[0].Ref)
	if second, _ := os.Stat(path); err != nil || len(r.Places) != maxPlaces || !os.SameFile(first, second) {
		t.Errorf("the record has %d places (%v), or was written again", len(r.Places), err)
	}
	write(t, path, `{"Places": [{"Pa`)
	check(t, f.UserFiles().Register(t.Context(), files))
	check(t, readAll(t, f, files[0].Ref))
}

func TestPublishingGoesOnAfterACrashAtTheRename(t *testing.T) {
	f, path := newFolder(t), filepath.Join(t.TempDir(), "out")
	content := Content{Ref: putAs(t, f, refOf(t, "result"), "result")}
	check(t, (&publisher{folder: f, content: content, path: path}).announce())
	check(t, os.Rename(f.path(content.Ref), path))
	done, err := f.Publish(t.Context(), content, path, Observation{})
	if err != nil || done.Ref != content.Ref || done.SetAside != "" {
		t.Errorf("Publish = %+v, %v", done, err)
	}
}
