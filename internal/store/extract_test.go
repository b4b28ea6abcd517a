//go:build unix

package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// servedBytes answers with itself, whatever is asked for.
type servedBytes []byte

func (s servedBytes) Get(_ context.Context, ref store.Ref) (io.ReadCloser, error) {
	return store.Verify(ref, io.NopCloser(bytes.NewReader(s))), nil
}

func packedFolder(t *testing.T) (servedBytes, store.Ref) {
	dir := t.TempDir()
	var packed bytes.Buffer
	writeErr := os.WriteFile(filepath.Join(dir, "file"), []byte("body"), 0o644)
	packErr := archive.Pack(&packed, dir, archive.KeepLinks)
	ref, sumErr := store.Sum(t.Context(), bytes.NewReader(packed.Bytes()))
	if err := errors.Join(writeErr, packErr, sumErr); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes(), ref
}

func extractionRoot(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return root
}

func TestExtractingFollowsNoLinkOut(t *testing.T) {
	source, ref := packedFolder(t)
	root, outside := extractionRoot(t), t.TempDir()
	folderErr := root.Symlink(outside, "folder")
	looseErr := root.Symlink(filepath.Join(outside, "new"), "loose")
	if err := errors.Join(folderErr, looseErr); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"folder", "folder/new", "loose", "../new", filepath.Join(outside, "new")} {
		fileErr := store.ExtractFile(t.Context(), source, ref, root, name, false)
		folderErr := store.ExtractFolder(t.Context(), source, ref, root, name)
		if fileErr == nil || folderErr == nil {
			t.Errorf("%s was written", name)
		}
	}
	if entries, err := os.ReadDir(outside); err != nil || len(entries) > 0 {
		t.Errorf("outside there is %v (%v)", entries, err)
	}
}

func TestExtractingReportsAnyDamageAsCorrupt(t *testing.T) {
	sound, ref := packedFolder(t)
	flipped := func(at int) servedBytes {
		damaged := bytes.Clone(sound)
		damaged[at] ^= 1
		return damaged
	}
	for name, source := range map[string]servedBytes{
		"header": flipped(0), "body": flipped(513), "trailer": flipped(len(sound) - 1),
		"cut in a file": sound[:514], "cut between files": sound[:1024], "empty": nil,
		"too long": append(bytes.Clone(sound), 0),
	} {
		root := extractionRoot(t)
		for _, err := range []error{
			store.ExtractFile(t.Context(), source, ref, root, "file", false),
			store.ExtractFolder(t.Context(), source, ref, root, "folder"),
		} {
			if !errors.Is(err, failure.ErrCorrupt) || errors.Is(err, fs.ErrExist) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
