//go:build linux || darwin

package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tierwise/tierwise/internal/store"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testRunner is a runner and its store.
type testRunner struct {
	*Runner
	t     testing.TB
	blobs *store.Folder
}

func newTestRunner(t testing.TB) testRunner { return testRunnerIn(t, t.TempDir()) }

func testRunnerIn(t testing.TB, dir string) testRunner { return testRunnerWith(t, dir, BasicEnv()) }

func testRunnerWith(t testing.TB, dir string, env []string) testRunner {
	blobs, err := store.OpenFolder(filepath.Join(dir, "blobs"))
	check(t, err)
	runner, err := NewRunner(filepath.Join(dir, "work"), env)
	check(t, err)
	t.Cleanup(func() { check(t, runner.Close()) })
	return testRunner{Runner: runner, t: t, blobs: blobs}
}

func (r testRunner) put(body string) store.Content {
	ref, err := store.Sum(r.t.Context(), strings.NewReader(body))
	check(r.t, err)
	if has, _ := r.blobs.Has(r.t.Context(), ref); !has {
		check(r.t, r.blobs.Put(r.t.Context(), ref, strings.NewReader(body)))
	}
	return store.Content{Ref: ref}
}

func (r testRunner) run(job Job) Result {
	r.t.Helper()
	result, err := r.Run(r.t.Context(), job, r.blobs, r.blobs)
	check(r.t, err)
	return result
}

func (r testRunner) succeed(job Job) Result {
	result := r.run(job)
	if result.Failure != "" || result.Kind != "" {
		r.t.Fatalf("the job failed: %+v", result)
	}
	return result
}

// hold starts a job that runs script and then waits. It returns once the script has run, with a
// function that cancels the job and waits for it.
func (r testRunner) hold(name, script string) (stop func()) {
	ready := filepath.Join(r.t.TempDir(), "ready")
	check(r.t, syscall.Mkfifo(ready, 0o600))
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		job := Job{Name: name, Cores: 1, Script: fmt.Sprintf("%s; : >'%s'; sleep 1000", script, ready)}
		_, _ = r.Run(ctx, job, r.blobs, r.blobs)
	}()
	_, err := os.ReadFile(ready)
	check(r.t, err)
	return func() { cancel(); <-ended }
}

func (r testRunner) readLog(name string) (string, error) {
	log, err := r.Log(name)
	if err != nil {
		return "", err
	}
	defer log.Close()
	text, err := io.ReadAll(log)
	return string(text), err
}
