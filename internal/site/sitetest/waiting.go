package sitetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/internal/site/workdir"
	"github.com/tierwise/tierwise/internal/worker"
)

// Eventually waits for a condition that gives no signal.
func Eventually(t testing.TB, complaint string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal(complaint)
		}
	}
}

// AwaitNoWorker waits until no process serves a site's folder.
func AwaitNoWorker(t testing.TB, dir string) {
	t.Helper()
	lock := flock.New(filepath.Join(dir, workdir.LockName), flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	Eventually(t, "a worker is still running", func() bool {
		alone, err := lock.TryLock()
		return alone || errors.Is(err, fs.ErrNotExist)
	})
}

// Gate holds a task up until the test lets it go on, and counts how often it was reached.
type Gate struct {
	dir string
}

// NewGate returns a gate that is shut. A task waits at it no longer than the test lasts.
func NewGate(t testing.TB) Gate { return Gate{t.TempDir()} }

// Wait is a line of script that reaches the gate and waits there.
func (g Gate) Wait() string {
	const script = "echo >>'%[1]s/reached'; while [ -d '%[1]s' ] && [ ! -e '%[1]s/open' ]; do sleep 0.05; done\n"
	return fmt.Sprintf(script, g.dir)
}

func (g Gate) reached() int {
	lines, _ := os.ReadFile(filepath.Join(g.dir, "reached"))
	return strings.Count(string(lines), "\n")
}

// AwaitReached waits until a task is at the gate.
func (g Gate) AwaitReached(t testing.TB) {
	t.Helper()
	Eventually(t, "the task never began", func() bool { return g.reached() > 0 })
}

// Open lets tasks through.
func (g Gate) Open(t testing.TB) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(g.dir, "open"), nil, 0o600))
}

// ExpectReachedOnce fails the test unless exactly one task has come to the gate.
func (g Gate) ExpectReachedOnce(t testing.TB) {
	t.Helper()
	if n := g.reached(); n != 1 {
		t.Errorf("the task ran %d times", n)
	}
}

// Call is a wait for a job, in the background.
type Call struct {
	ended  chan struct{}
	result worker.Result
	err    error
}

// Begin starts a call.
func Begin(wait func() (worker.Result, error)) *Call {
	c := &Call{ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		c.result, c.err = wait()
	}()
	return c
}

// Wait returns what the call did.
func (c *Call) Wait(t testing.TB) (worker.Result, error) {
	t.Helper()
	await(t, c.ended, "the call did not return")
	return c.result, c.err
}
