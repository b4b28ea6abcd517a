//go:build linux || darwin

package software

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/packages"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/workflow"
)

// rig is a machine: a home, whose folder bin comes first on the PATH, and a folder for environments.
type rig struct {
	*testing.T
	home, dir string
}

func newRig(t *testing.T) rig { return rig{t, t.TempDir(), filepath.Join(t.TempDir(), "conda")} }

// worker is the Site of a further worker on the machine.
func (r rig) worker() *Site {
	var guard proc.Guard
	r.Cleanup(func() { r.check(guard.Close()) })
	env := Env{"HOME=" + r.home, "PATH=" + r.home + "/bin:" + os.Getenv("PATH"), packages.Offline}
	return NewSite(&guard, env, r.dir)
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) write(name, text string) {
	path := filepath.Join(r.home, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, []byte(text), 0o700))
}

// lines counts those of a file in the home.
func (r rig) lines(name string) int {
	text, _ := os.ReadFile(filepath.Join(r.home, name))
	return strings.Count(string(text), "\n")
}

func (r rig) prepare(ctx context.Context, s *Site, setup string, conda *workflow.Conda) (Env, error) {
	return s.Prepare(ctx, Request{Setup: setup, Conda: conda, Scratch: r.TempDir(), Output: io.Discard})
}

// expect runs a script in a prepared environment.
func (r rig) expect(s *Site, setup string, conda *workflow.Conda, script, want string) {
	r.Helper()
	env, err := r.prepare(r.Context(), s, setup, conda)
	if cause, ok := errors.AsType[*Error](err); ok {
		r.Log(cause.Output)
	}
	if err != nil {
		r.Error(err)
		return
	}
	got, err := proc.Output(r.Context(), env, "bash", "--norc", "-c", script)
	if err != nil || strings.TrimSpace(string(got)) != want {
		r.Errorf("%s printed %q (%v), want %q", script, got, err, want)
	}
}

func (r rig) expectError(err error, cause, output string) {
	r.Helper()
	got, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(got.Cause, cause) || !strings.Contains(got.Output, output) {
		r.Errorf("got %#v, want the cause %q and the output %q", err, cause, output)
	}
}
