package s3store

import (
	"bytes"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/minio"
)

var nothing store.Observation

func (b *bench) put(text string) store.Content {
	b.Helper()
	ref, err := store.Sum(b.Context(), strings.NewReader(text))
	check(b.T, err)
	check(b.T, b.store.Put(b.Context(), ref, strings.NewReader(text)))
	return store.Content{Ref: ref}
}

func (b *bench) publish(content store.Content, key string, written store.Observation) store.Publication {
	b.Helper()
	done, err := b.disk.Publish(b.Context(), content, b.path(key), written)
	check(b.T, err)
	return done
}

func (b *bench) hasBlob(content store.Content) bool {
	has, err := b.store.hasBlob(b.Context(), content.Ref)
	check(b.T, err)
	return has
}

var asideDate = regexp.MustCompile(`\.set-aside/\d{4}-\d\d-\d\d-\d{6}(-\d+)?/`)

// expectObjects compares the user's whole bucket. "ASIDE/" stands for a dated folder, and the texts of
// objects that then have one name are sorted and joined.
func (b *bench) expectObjects(want map[string]string) {
	b.Helper()
	texts := map[string][]string{}
	for _, key := range minio.Keys(b, b.user) {
		name := asideDate.ReplaceAllString(key, "ASIDE/")
		texts[name] = append(texts[name], string(minio.Read(b, b.user, key)))
	}
	got := map[string]string{}
	for name, all := range texts {
		got[name] = strings.Join(slices.Sorted(slices.Values(all)), ", ")
	}
	if !maps.Equal(got, want) {
		b.Errorf("the bucket holds %.40q, want %.40q", got, want)
	}
}

func (b *bench) openUploads() int {
	reply, err := minio.Client(b.user).ListMultipartUploads(b.Context(), &s3.ListMultipartUploadsInput{
		Bucket: &b.user.Bucket,
	})
	check(b.T, err)
	return len(reply.Uploads)
}

func isCopy(r *http.Request) bool { return r.Header.Get("X-Amz-Copy-Source") != "" }

func isDownload(r *http.Request) bool {
	return r.Method == http.MethodGet && !isList(r) && !strings.Contains(r.URL.Path, "/records/")
}

func publish(b *bench) {
	const key = "d/a b+%é"
	b.write(key, "mine")
	content := b.put("one")
	content.Executable = true
	first := b.publish(content, key, nothing)
	if b.count(isDownload) > 0 || b.hasBlob(content) {
		b.Error("bytes were downloaded, or the blob is kept")
	}
	if got := minio.Read(b, b.user, strings.TrimPrefix(first.SetAside, b.path(""))); string(got) != "mine" {
		b.Errorf("%s holds %q", first.SetAside, got)
	}
	b.expectServed(content.Ref, "one")
	if found := b.look(key, first.Observation, true); found.Ref != content.Ref || !found.Content().Executable {
		b.Errorf("Look = %+v", found)
	}
	b.publish(content, "copy", nothing)
	b.publish(b.put(""), "empty", nothing)
	second := b.publish(b.put("two"), key, first.Observation)
	b.write(key, "edited")
	b.publish(b.put("three"), key, second.Observation)
	b.expectServed(content.Ref, "one")

	b.write("input", "given")
	input := store.Content{Ref: b.register("input")}
	b.publish(input, "delivered", nothing)
	b.publish(input, "input", nothing)
	b.expectObjects(map[string]string{
		key: "three", "d/ASIDE/a b+%é": "edited, mine", "copy": "one", "empty": "",
		"input": "given", "delivered": "given",
	})
}

func publishAgain(b *bench) {
	old := b.publish(b.put("old"), "a", nothing).Observation
	content := b.put("new")
	content.Executable = true
	target, err := url.Parse(b.home.Endpoint)
	check(b.T, err)
	var lost once
	b.watch(func(_ http.ResponseWriter, r *http.Request) bool {
		if isCopy(r) && lost.isFirst() {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		return false
	})
	first := b.publish(content, "a", old)
	b.restart()
	if found := b.look("a", old, true); found.Ref != content.Ref || !found.Content().Executable {
		b.Errorf("after a crash, Look = %+v", found)
	}
	if found := b.look("a", old, false); !found.IsVersion() {
		b.Errorf("an input was named by its metadata: %+v", found)
	}
	if again := b.publish(content, "a", old); again.Stamp != first.Stamp {
		b.Errorf("got %+v, then %+v", first, again)
	}
	b.expectServed(content.Ref, "new")
	b.expectObjects(map[string]string{"a": "new"})
}

// edit changes an object as a mounted bucket does, which keeps its metadata.
func (b *bench) edit(key, text string) {
	client := minio.Client(b.user)
	old, err := client.HeadObject(b.Context(), &s3.HeadObjectInput{Bucket: &b.user.Bucket, Key: &key})
	check(b.T, err)
	_, err = client.PutObject(b.Context(), &s3.PutObjectInput{
		Bucket: &b.user.Bucket, Key: &key, Body: strings.NewReader(text), Metadata: old.Metadata,
	})
	check(b.T, err)
}

func keptMetadata(b *bench) {
	written := b.publish(b.put("abc"), "a", nothing).Observation
	b.edit("a", "abd")
	for _, last := range []store.Observation{nothing, written} {
		if found := b.look("a", last, true); !found.IsVersion() {
			b.Errorf("an edit went unseen: %+v", found)
		}
	}
	b.publish(b.put("abc"), "a", written)
	b.expectObjects(map[string]string{"a": "abc", "ASIDE/a": "abd"})
}

func damagedOutput(b *bench) {
	content := b.put("good")
	minio.Write(b, b.home, *b.store.blobKey(content.Ref), []byte("evil"))
	written := b.publish(content, "a", nothing).Observation
	_, err := read(b.Context(), b.store, content.Ref, 0)
	if !errors.Is(err, failure.ErrCorrupt) || has(b.T, b.store, content.Ref) {
		b.Errorf("Get = %v", err)
	}
	b.expectObjects(map[string]string{"a": "evil"})
	b.publish(b.put("good"), "a", written)
	b.expectServed(content.Ref, "good")
}

func publishInParts(b *bench) {
	b.store.user.largestCopy = minRangedSource
	body, _ := blob(b.T, minRangedSource+10)
	mine := corrupted(body)
	b.write("big", string(mine))
	content := b.put(string(body))
	done := b.publish(content, "big", nothing)
	aside := minio.Read(b, b.user, strings.TrimPrefix(done.SetAside, b.path("")))
	if !bytes.Equal(aside, mine) || !bytes.Equal(minio.Read(b, b.user, "big"), body) {
		b.Error("a copy differs from its source")
	}
	if n := b.count(isCopy); n != 4 || b.openUploads() > 0 {
		b.Errorf("%d parts were copied, and %d uploads are left", n, b.openUploads())
	}
	if found := b.look("big", nothing, true); found.Ref != content.Ref || found.Stamp != done.Stamp {
		b.Errorf("Look = %+v", found)
	}
}

// This MinIO ignores the conditions on a copy's target, so the proxy refuses as AWS does.
func concurrentChange(b *bench) {
	var change once
	b.watch(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("If-None-Match") != "*" || !change.isFirst() {
			return false
		}
		b.write("a", "mine")
		return refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed")
	})
	b.publish(b.put("output"), "a", nothing)
	b.watch(func(w http.ResponseWriter, r *http.Request) bool {
		return r.Header.Get("If-None-Match") != "" && refuse(w, r, http.StatusNotImplemented, "NotImplemented")
	})
	b.publish(b.put("unconditional"), "b", nothing)
	b.expectObjects(map[string]string{"a": "output", "ASIDE/a": "mine", "b": "unconditional"})
}

func publishBesideReader(b *bench) {
	kept, edited := b.put("kept"), b.put("edited")
	link := b.link(kept.Ref)
	b.link(edited.Ref)
	b.publish(kept, "a", nothing)
	b.publish(edited, "b", nothing)
	b.write("b", "mine")
	b.expectAt(link, "kept")
	check(b.T, b.store.Close())
	if b.hasBlob(kept) || !b.hasBlob(edited) {
		b.Error("Close must delete just the blobs that are kept twice")
	}
	_, err := link.Open(b.Context(), 0)
	expectCause(b.T, err, failure.Missing, "not in the store")
}

func publishMistakes(b *bench) {
	b.write("a", "mine")
	file := b.put("x")
	_, absent := blob(b.T, 7)
	for _, c := range []struct {
		content store.Content
		path    string
		kind    failure.Kind
		cause   string
	}{
		{file, b.path("a/"), "", "remove the final slash"},
		{store.Content{Ref: file.Ref, Folder: true}, b.path("a"), "", "end the name with a slash"},
		{store.Content{Ref: file.Ref, Folder: true}, b.path(""), "", "whole bucket"},
		{file, "absent/a", "", "does not exist"},
		{file, b.home.Bucket + "/" + *b.store.blobKey(absent), "", "uses itself"},
		{store.Content{Ref: absent}, b.path("a"), failure.Missing, "not in the store"},
	} {
		_, err := b.disk.Publish(b.Context(), c.content, c.path, nothing)
		expectCause(b.T, err, c.kind, c.cause)
	}
	b.watch(func(w http.ResponseWriter, r *http.Request) bool {
		return isCopy(r) && refuse(w, r, http.StatusBadRequest, "XMinioAdminBucketQuotaExceeded")
	})
	_, err := b.disk.Publish(b.Context(), file, b.path("a"), nothing)
	expectCause(b.T, err, failure.Full, "quota")
	b.expectObjects(map[string]string{"a": "mine"})
	b.expectServed(file.Ref, "x")
}

func (b *bench) expectRemoved(key string, written store.Observation, want bool) {
	b.Helper()
	if removed, err := b.disk.RemoveOutput(b.Context(), b.path(key), written); err != nil || removed != want {
		b.Errorf("RemoveOutput(%s) = %v, %v", key, removed, err)
	}
}

func (b *bench) expectCleared(content store.Content, key string, written store.Observation, wantAside bool) {
	b.Helper()
	aside, err := b.disk.ClearStale(b.Context(), content, b.path(key), written)
	if err != nil || (aside != "") != wantAside {
		b.Errorf("ClearStale(%s) = %q, %v", key, aside, err)
	}
}

func removeAndClear(b *bench) {
	old, current := b.put("old"), b.put("current")
	written := b.publish(old, "removed", nothing).Observation
	b.publish(old, "cleared", nothing)
	b.publish(current, "current", nothing)
	b.write("mine", "new")
	b.expectRemoved("removed", written, true)
	b.expectRemoved("removed", written, false)
	b.expectRemoved("mine", written, false)
	b.expectRemoved("mine", nothing, false)
	for key, wantAside := range map[string]bool{"cleared": false, "current": false, "absent": false, "mine": true} {
		b.expectCleared(current, key, written, wantAside)
	}
	b.expectObjects(map[string]string{"current": "current", "ASIDE/mine": "new"})
}
