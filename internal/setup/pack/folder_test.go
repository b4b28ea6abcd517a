package pack_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/setup/pack"
)

func TestAFolderReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string, fault error) error {
		folder, err := pack.NewFolder(dir, name)
		if err != nil {
			return err
		}
		_, err = folder.Write(name, func(w io.Writer) error {
			_, _ = io.WriteString(w, text)
			return fault
		})
		return err
	}
	check(t, put("ours", "first", nil))
	check(t, put("ours", "second", nil))
	err := put("ours", "half", io.ErrUnexpectedEOF)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failed write gave %v", err)
	}
	// The folder holds the file and the list of hashes, and no temporary file.
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	if string(read(t, dir, "ours")) != "second" || len(left) != 2 {
		t.Errorf("a failed write left %q and %v", read(t, dir, "ours"), left)
	}

	check(t, put("edited", "ours", nil))
	write(t, filepath.Join(dir, "edited"), []byte("mine"), 0o644)
	write(t, filepath.Join(dir, "unrelated"), []byte("mine"), 0o644)
	check(t, os.Symlink("unrelated", filepath.Join(dir, "link")))
	for _, name := range []string{"edited", "unrelated", "link"} {
		err := put(name, "new", nil)
		refused := err != nil && strings.Contains(err.Error(), name+" was not written by")
		if !refused || string(read(t, dir, name)) != "mine" {
			t.Errorf("%s: got %v, and it holds %q", name, err, read(t, dir, name))
		}
	}
}
