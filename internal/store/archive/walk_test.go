//go:build unix

package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWalkFollowsOnlyTheLinksThatLeadOut(t *testing.T) {
	top := t.TempDir()
	in := filepath.Join(top, "in")
	check(t, errors.Join(os.MkdirAll(in+"/sub", 0o755), os.MkdirAll(top+"/raw", 0o755),
		os.WriteFile(in+"/own", nil, 0o644), os.WriteFile(top+"/raw/a", nil, 0o644), os.Symlink("a", top+"/raw/b")))
	for name, target := range map[string]string{
		"absolute": in + "/own", "around": "../in/own", "dangling": "../none", "file": "../raw/a", "folder": "../raw",
		"null": "/dev/null", "sub/inner": "../own", "sub/up": "..", "through": "folder/a",
	} {
		check(t, os.Symlink(target, filepath.Join(in, name)))
	}
	var seen []string
	list := func(_, name string, info fs.FileInfo) error {
		seen = append(seen, name+":"+info.Mode().String()[:1])
		return nil
	}
	check(t, Walk(in, FollowLinks, list))
	want := "absolute:- around:- dangling:L file:- folder:d folder/a:- folder/b:L null:L own:- " +
		"sub:d sub/inner:L sub/up:L through:-"
	if got := strings.Join(seen, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	check(t, os.Symlink("../in", top+"/raw/back"))
	if err := Walk(in, FollowLinks, list); !errors.Is(err, ErrLoop) || !strings.Contains(err.Error(), "folder/back") {
		t.Errorf("with a loop: %v", err)
	}
	check(t, Walk(in, KeepLinks, list))
}
