package store_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
)

const wholeText = "the beginning and the end"

func partialFolder(t *testing.T) (dir string, folder *store.Folder, ref store.Ref) {
	t.Helper()
	dir = t.TempDir()
	folder, err := store.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	ref, err = store.Sum(t.Context(), strings.NewReader(wholeText))
	if err != nil {
		t.Fatal(err)
	}
	return dir, folder, ref
}

func TestPartialIsKeptUntilItIsOld(t *testing.T) {
	dir, folder, ref := partialFolder(t)
	broken := io.MultiReader(strings.NewReader(wholeText[:13]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := folder.PutFrom(t.Context(), ref, 0, broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("PutFrom = %v", err)
	}
	for _, c := range []struct {
		age  time.Duration
		want int64
	}{{24 * time.Hour, 13}, {30 * 24 * time.Hour, 0}} {
		then := time.Now().Add(-c.age)
		if err := os.Chtimes(filepath.Join(dir, "partial", string(ref.Hash)), then, then); err != nil {
			t.Fatal(err)
		}
		if err := folder.Sweep(); err != nil {
			t.Fatal(err)
		}
		if got, err := folder.Received(t.Context(), ref); got != c.want || err != nil || store.FolderHolds(dir, ref) {
			t.Errorf("after %v, Received = %d, %v; want %d and no blob", c.age, got, err, c.want)
		}
	}
}

func TestOvertakenWriterCannotHarmTheBlob(t *testing.T) {
	_, folder, ref := partialFolder(t)
	r, stalled := io.Pipe()
	ended := make(chan error)
	go func() { ended <- folder.PutFrom(t.Context(), ref, 0, r) }()
	_, _ = io.WriteString(stalled, wholeText[:13])
	// This returns once the writer has come back for more.
	_, _ = stalled.Write(nil)
	if err := folder.PutFrom(t.Context(), ref, 13, strings.NewReader(wholeText[13:])); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(stalled, "wrong")
	if err := <-ended; !errors.Is(err, failure.ErrOvertaken) {
		t.Errorf("the stalled writer gave %v", err)
	}
	blob, err := folder.Get(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	defer blob.Close()
	if text, err := io.ReadAll(blob); string(text) != wholeText || err != nil {
		t.Errorf("the blob reads %q, %v", text, err)
	}
}
