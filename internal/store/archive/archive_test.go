package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unpack(t *testing.T, packed *bytes.Buffer, dir string) error {
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	return Unpack(packed, root)
}

func TestEqualFoldersPackAlike(t *testing.T) {
	pack := func(dir string) *bytes.Buffer {
		var packed bytes.Buffer
		check(t, Pack(&packed, dir, FollowLinks))
		return &packed
	}
	build := func(when int64, names ...string) string {
		dir := t.TempDir()
		for _, name := range names {
			path := filepath.Join(dir, name)
			check(t, os.WriteFile(path, []byte(name), 0o644))
			check(t, os.Chtimes(path, time.Unix(when, 0), time.Unix(when, 0)))
		}
		return dir
	}
	long := strings.Repeat("long", 50)
	one := build(1e9, "a", long, "z")
	other := build(2e9, "z", long, "a")
	copied := t.TempDir()
	check(t, unpack(t, pack(one), copied))
	want := pack(one).String()
	if pack(other).String() != want || pack(copied).String() != want {
		t.Error("equal folders packed differently")
	}
	check(t, os.Chmod(filepath.Join(other, "a"), 0o755))
	if pack(other).String() == want {
		t.Error("a change of mode made no difference")
	}
}
