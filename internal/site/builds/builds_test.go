package builds

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestUnameIsReadAsGoNamesIt(t *testing.T) {
	for uname, want := range map[string]string{
		"Linux x86_64": "linux/amd64", "Linux aarch64": "linux/arm64", "Darwin arm64": "darwin/arm64",
		"Linux armv7l": "linux/arm", "Linux i686": "linux/386",
	} {
		if got := FromUname(uname).String(); got != want {
			t.Errorf("%q is read as %s, want %s", uname, got, want)
		}
	}
}

func TestFileIsNotTakenAtItsName(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir, want := t.TempDir(), System{"plan9", "arm"}
	misnamed := filepath.Join(dir, want.FileName())
	text := filepath.Join(dir, "workers", want.FileName())
	steps := []error{
		os.Symlink(self, misnamed), os.Mkdir(filepath.Dir(text), 0o700),
		os.WriteFile(text, []byte("404 Not Found"), 0o700),
	}
	for _, err := range steps {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := Find(filepath.Join(dir, "tierwise"), want)
	for _, part := range []string{misnamed + " is built for " + Own.String(), text, "GOOS=plan9 GOARCH=arm go build"} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("Find = %q, %v; want an error with %q", path, err, part)
		}
	}
}

func TestWorkersAreFoundThroughALinkToTheProgram(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The test's own binary is the worker, so the program must pass for another system's.
	want := Own
	Own = System{"plan9", "arm"}
	t.Cleanup(func() { Own = want })
	unpacked, link := t.TempDir(), filepath.Join(t.TempDir(), "tierwise")
	program := filepath.Join(unpacked, "tierwise")
	worker := filepath.Join(unpacked, "workers", want.FileName())
	for _, err := range []error{
		os.WriteFile(program, nil, 0o700), os.Symlink(program, link), os.Mkdir(filepath.Dir(worker), 0o700),
		os.Symlink(self, worker),
		os.Symlink(self, filepath.Join(unpacked, "tierwise-aix-ppc64")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := Find(link, want)
	if err != nil || !strings.HasSuffix(path, filepath.Join("workers", want.FileName())) {
		t.Errorf("Find = %q, %v; want %s", path, err, worker)
	}
	if got := Available(link); !slices.Equal(got, []string{want.String(), "plan9/arm"}) {
		t.Errorf("Available = %q, want %s and the program's own system", got, want)
	}
}
