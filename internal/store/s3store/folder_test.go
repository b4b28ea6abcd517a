package s3store

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// pack stores a folder. A name that ends in a slash is an empty folder, and a text "-> TARGET" is a link.
func (b *bench) pack(files map[string]string) store.Content {
	dir := b.TempDir()
	for name, text := range files {
		path := dir + "/" + name
		check(b.T, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			check(b.T, os.Symlink(target, path))
		} else if !isFolder(name) {
			check(b.T, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	var packed strings.Builder
	check(b.T, archive.Pack(&packed, dir, archive.KeepLinks))
	content := b.put(packed.String())
	content.Folder = true
	return content
}

func publishFolder(b *bench) {
	if !b.look("r/o/", nothing, true).Absent {
		b.Error("a folder with no objects is not absent")
	}
	long, large := strings.Repeat("n", 120), strings.Repeat("x", 5000)
	content := b.pack(map[string]string{
		"a +%é": large, "d/b": "b", "d/" + long: "long", "zero": "", "void/": "", "link": "-> e/../d/b", "e": "-> d",
	})
	first := b.publish(content, "r/o/", nothing)
	readsMoreThanAHeader := func(r *http.Request) bool {
		var from, to int
		_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
		return isDownload(r) && (err != nil || to-from >= tarBlock)
	}
	if b.count(readsMoreThanAHeader) > 0 || b.count(isDownload) > 11 {
		b.Errorf("%d reads for 8 headers, of which one has a long name", b.count(isDownload))
	}
	b.expectObjects(map[string]string{
		"r/o/a +%é": large, "r/o/d/b": "b", "r/o/d/" + long: "long", "r/o/zero": "", "r/o/void/": "",
		"r/o/link": "b", "r/o/e/b": "b", "r/o/e/" + long: "long",
	})
	for _, last := range []store.Observation{first.Observation, nothing} {
		found := b.look("r/o/", last, true)
		if found.Ref != content.Ref || found.Stamp != first.Stamp || !found.Mode.IsDir() || found.Bytes != 5011 {
			b.Errorf("Look = %+v", found)
		}
	}
	if again := b.publish(content, "r/o/", nothing); again.SetAside != "" || !has(b.T, b.store, content.Ref) {
		b.Errorf("again: %+v", again)
	}

	b.write("r/o/added", "mine")
	b.edit("r/o/d/b", "B")
	if found := b.look("r/o/", first.Observation, true); found.Ref == content.Ref {
		b.Error("a change went unseen")
	}
	second := b.publish(b.pack(map[string]string{"d/b": "2", "link/inner": "3"}), "r/o/", first.Observation)
	b.expectObjects(map[string]string{
		"r/o/d/b": "2", "r/o/link/inner": "3", "r/ASIDE/o/added": "mine", "r/ASIDE/o/d/b": "B",
	})
	if !strings.HasSuffix(second.SetAside, "/o/") || b.look("r/o/", nothing, true).Ref != second.Ref {
		b.Errorf("got %+v", second)
	}
}

func interruptedFolder(b *bench) {
	old := b.publish(b.pack(map[string]string{"a": "1", "b": "1", "old": "1"}), "o/", nothing).Observation
	next := b.pack(map[string]string{"a": "2", "b": "2", "next": "2"})
	failAt := func(fails func(*http.Request) bool) {
		b.watch(func(w http.ResponseWriter, r *http.Request) bool {
			// Nothing is tidied up either, as after a crash.
			return (fails(r) || r.Method == http.MethodDelete) && refuse(w, r, http.StatusBadRequest, "QuotaExceeded")
		})
		_, err := b.disk.Publish(b.Context(), next, b.path("o/"), old)
		expectCause(b.T, err, failure.Full, "quota")
		b.watch(nil)
		b.restart()
	}
	failAt(func(r *http.Request) bool { return isCopy(r) && strings.HasSuffix(r.URL.Path, "/b") })
	b.expectObjects(map[string]string{"o/a": "1", "o/b": "1", "o/old": "1"})
	if b.openUploads() != 3 {
		b.Fatalf("%d uploads are open", b.openUploads())
	}
	check(b.T, b.store.user.abortAllRecorded(b.Context()))
	check(b.T, record[[]openUpload]{b.store, b.store.user.recordKey(draftsKind, b.locate("o/"))}.delete(b.Context()))
	failAt(func(r *http.Request) bool {
		return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && strings.HasSuffix(r.URL.Path, "/b")
	})
	b.publish(b.pack(map[string]string{"a": "3", "c": "3"}), "o/", old)
	b.expectObjects(map[string]string{"o/a": "3", "o/c": "3"})
	if b.openUploads() > 0 {
		b.Errorf("%d uploads are left", b.openUploads())
	}
}

func (b *bench) locate(key string) location {
	at, err := b.store.user.locate(b.Context(), b.path(key))
	check(b.T, err)
	return at
}

func emptyFolder(b *bench) {
	content := b.pack(nil)
	written := b.publish(content, "o/", nothing).Observation
	if found := b.look("o/", written, true); found.Absent || found.Ref != content.Ref {
		b.Errorf("Look = %+v", found)
	}
	b.expectRemoved("o/", written, true)
	b.expectObjects(nil)
}

// The proxy refuses as AWS does to copy a range of a small object.
func smallFolder(b *bench) {
	b.watch(func(w http.ResponseWriter, r *http.Request) bool {
		isRangeOfBlob := r.Header.Get("X-Amz-Copy-Source-Range") != "" &&
			strings.Contains(r.Header.Get("X-Amz-Copy-Source"), "/blobs/")
		return isRangeOfBlob && refuse(w, r, http.StatusBadRequest, "InvalidRequest")
	})
	b.publish(b.pack(map[string]string{"a": "1", "b": "22"}), "o/", nothing)
	b.expectObjects(map[string]string{"o/a": "1", "o/b": "22"})
	left, err := location{b.store.home(), b.store.root + "uploads/"}.all(b.Context())
	if err != nil || len(left) != 1 {
		b.Errorf("%d objects are left, where only the padding should be (%v)", len(left), err)
	}
}

func badLinks(b *bench) {
	for _, target := range []string{"absent", "/a", "../../a", "..", "link", "../a/x"} {
		content := b.pack(map[string]string{"a": "1", "d/link": "-> " + target})
		_, err := b.disk.Publish(b.Context(), content, b.path("o/"), nothing)
		expectCause(b.T, err, "", `the link "d/link"`)
	}
	notPacked := b.put(strings.Repeat("x", 2000))
	notPacked.Folder = true
	_, err := b.disk.Publish(b.Context(), notPacked, b.path("o/"), nothing)
	expectCause(b.T, err, "", "malformed")
	b.expectObjects(nil)
}

func clearFolder(b *bench) {
	content := b.pack(map[string]string{"a": "1", "d/b": "2"})
	written := b.publish(content, "o/", nothing).Observation
	b.expectCleared(content, "o/", written, false)
	b.expectRemoved("o/", written, true)
	b.publish(content, "o/", nothing)
	b.write("o/mine", "3")
	b.expectRemoved("o/", written, false)
	b.expectCleared(b.pack(nil), "o/", written, true)
	b.expectObjects(map[string]string{"ASIDE/o/mine": "3"})
}
