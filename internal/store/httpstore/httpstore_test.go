package httpstore

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*Client, *store.Folder) {
	blobs, err := store.OpenFolder(t.TempDir())
	check(t, err)
	key := NewKey()
	server := httptest.NewServer(Handler(blobs, key))
	t.Cleanup(func() {
		server.Close()
		if left, _ := os.ReadDir(blobs.Scratch()); len(left) > 0 {
			t.Errorf("unfinished files were left: %v", left)
		}
	})
	return NewClient(server.Client().Transport, server.URL, key), blobs
}

func refOf(t *testing.T, body string) store.Ref {
	ref, err := store.Sum(t.Context(), strings.NewReader(body))
	check(t, err)
	return ref
}

func send(t *testing.T, c *Client, method, address, body string) error {
	req, err := wire.NewRequest(t.Context(), method, address, strings.NewReader(body))
	check(t, err)
	return wire.Do(c.Via, req)
}

func TestOnlyMatchingBytesBecomeABlob(t *testing.T) {
	remote, folder := start(t)
	for name, s := range map[string]store.Store{"folder": folder, "http": remote} {
		body := "content for " + name
		ref := refOf(t, body)
		for _, wrong := range []string{"", body[1:], body + "x", strings.ToUpper(body)} {
			if err := s.Put(t.Context(), ref, strings.NewReader(wrong)); !errors.Is(err, failure.ErrCorrupt) {
				t.Errorf("%s: Put of %q = %v", name, wrong, err)
			}
		}
		broken := errors.New("the source broke")
		source := io.MultiReader(strings.NewReader(body), iotest.ErrReader(broken))
		if err := s.Put(t.Context(), ref, source); !errors.Is(err, broken) {
			t.Errorf("%s: Put from a broken source = %v", name, err)
		}
		if has, err := s.Has(t.Context(), ref); has || err != nil {
			t.Errorf("%s: after bad puts, Has = %v, %v", name, has, err)
		}
		if _, err := s.Get(t.Context(), ref); !errors.Is(err, failure.ErrMissing) {
			t.Errorf("%s: Get = %v", name, err)
		}
		for range 2 {
			check(t, s.Put(t.Context(), ref, strings.NewReader(body)))
		}
		r, err := s.Get(t.Context(), ref)
		check(t, err)
		check(t, errors.Join(iotest.TestReader(r, []byte(body)), r.Close()))
	}
}

func TestURLAllowsOneThingForAWhile(t *testing.T) {
	c, _ := start(t)
	ref, other := refOf(t, "one"), refOf(t, "two")
	check(t, c.Put(t.Context(), ref, strings.NewReader("one")))
	good, err := c.DownloadURL(t.Context(), ref, time.Hour)
	check(t, err)
	check(t, send(t, c, http.MethodGet, good, ""))
	old, err := c.DownloadURL(t.Context(), ref, -time.Hour)
	check(t, err)
	otherKey := c.base + NewKey().sign(http.MethodGet, blobTarget(ref), time.Hour)
	for name, attempt := range map[string]struct{ method, address, want string }{
		"expired":      {http.MethodGet, old, "expired"},
		"prolonged":    {http.MethodGet, strings.Replace(old, "expires=", "expires=9", 1), "not signed"},
		"other method": {http.MethodPut, good, "not signed"},
		"other blob":   {http.MethodGet, strings.Replace(good, string(ref.Hash), string(other.Hash), 1), "not signed"},
		"other key":    {http.MethodGet, otherKey, "not signed"},
		"unsigned":     {http.MethodGet, c.base + blobTarget(ref), "not signed"},
		"bad hash":     {http.MethodGet, c.URL(http.MethodGet, "/v1/blobs/..%2Fx?size=1"), "not a SHA-256"},
		"bad upload":   {http.MethodPut, c.URL(http.MethodPut, "/v1/uploads/..%2Fx"), "not the name of an upload"},
	} {
		text := fmt.Sprint(send(t, c, attempt.method, attempt.address, ""))
		if !strings.Contains(text, attempt.want) || strings.Contains(text, "signature=") {
			t.Errorf("%s: got %s, want %q", name, text, attempt.want)
		}
	}
}

func TestUploadBecomesABlobOnlyUnderItsOwnHash(t *testing.T) {
	c, _ := start(t)
	ref := refOf(t, "made")
	upload, err := c.NewUpload(t.Context(), time.Hour)
	check(t, err)
	check(t, send(t, c, http.MethodPut, upload.URL, "fake"))
	if err := c.Commit(t.Context(), upload, ref); !errors.Is(err, failure.ErrCorrupt) {
		t.Errorf("Commit of other bytes = %v", err)
	}
	check(t, send(t, c, http.MethodPut, upload.URL, "made"))
	check(t, c.Commit(t.Context(), upload, ref))

	check(t, send(t, c, http.MethodPut, upload.URL, "late"))
	check(t, c.Discard(t.Context(), upload))
	r, err := c.Get(t.Context(), ref)
	check(t, err)
	check(t, errors.Join(iotest.TestReader(r, []byte("made")), r.Close()))
}
