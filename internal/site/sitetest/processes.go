package sitetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

func failures(r rig) {
	partial, err := store.Sum(r.Context(), strings.NewReader("partial\n"))
	check(r, err)
	for _, c := range []struct {
		script, needs, failure, tail string
		exit                         int
		kind                         failure.Kind
	}{
		{script: "touch b; echo out; echo err >&2; exit 3", failure: "exit status 3", tail: "out\nerr\n", exit: 3},
		{script: "touch b; kill -15 $$", failure: "signal 15", exit: 143},
		{script: "echo MemoryError; exit 1", tail: "MemoryError\n", exit: 1, kind: failure.Memory},
		{script: "true", failure: "did not write b"},
		{script: "ln -s nowhere b", failure: "did not write b"},
		{script: "mkfifo b", failure: "not a file"},
		{script: "mkdir b; mkfifo b/pipe", failure: "pipe is not a file"},
		{script: "echo ran", needs: "no-such-program", failure: "needs no-such-program", exit: -1, kind: failure.Unfit},
	} {
		j := job("echo partial >a; "+c.script, nil, "a", "b")
		j.Needs = strings.Fields(c.needs)
		got := r.run(j)
		if !strings.Contains(got.Failure, c.failure) || got.Kind != cmp.Or(c.kind, failure.Own) || got.Exit != c.exit ||
			got.Tail != c.tail || got.Outputs != nil {
			r.Errorf("%s: got %+v, want %+v", c.script, got, c)
		}
		if kept := r.kept(string(partial.Hash)); len(kept) > 0 {
			r.Fatalf("%s: a partial output was stored: %v", c.script, kept)
		}
	}
}

func longScriptAndOutput(r rig) {
	// No system passes one argument of this length.
	script := strings.Repeat("# padding padding padding\n", 20_000) + `yes | head -n 1000000; printf '\377last'`
	tail := r.succeed(job(script, nil)).Tail
	if len(tail) > 128<<10 || !strings.HasSuffix(tail, "y\ny\n\uFFFDlast") {
		r.Errorf("the tail has %d bytes and ends in %q", len(tail), tail[max(0, len(tail)-20):])
	}
}

func environment(r rig) {
	const value = "a b'c\"$d\ne"
	j := job(`env >all; printf %s "$GIVEN|$TIERWISE_CORES|$OMP_NUM_THREADS|${HOME:+home}|$`+deviceOnly+`"`,
		nil, "all")
	j.Cores = 1.5
	j.Env = []worker.Variable{{Name: "GIVEN", Value: value}}
	want := value + "|1.5|1|home|"
	if r.spec.IsDevice() {
		want += os.Getenv(deviceOnly)
	}
	result := r.succeed(j)
	if result.Tail != want {
		r.Errorf("the task saw %q, want %q", result.Tail, want)
	}
	if reach := r.spec.Reach.HTTP; reach != nil {
		all, err := os.ReadFile(r.fetch(result.Outputs[0]))
		check(r, err)
		if strings.Contains(string(all), os.Getenv(reach.TokenEnv)) {
			r.Error("the task saw the function's token")
		}
	}
}

func backgroundProcess(r rig) {
	line := NewLifeline(r)
	result := r.succeed(job(line.Hold()+"sleep 1000 & echo done", nil))
	if result.Tail != "done\n" {
		r.Errorf("the tail is %q", result.Tail)
	}
	line.AwaitFreed(r)
}

func timeout(r rig) {
	j := job("touch out; sleep 1000 & wait", nil, "out")
	j.Timeout = 100 * time.Millisecond
	result := r.run(j)
	if result.Failure != "timed out after 100ms" || result.Kind != failure.Timeout || result.Outputs != nil {
		r.Errorf("got %+v", result)
	}
}

// begin runs a job in the background, and returns a function that waits for its error.
func (r rig) begin(ctx context.Context, j worker.Job) func() error {
	call := Begin(func() (worker.Result, error) { return r.fleet.Run(ctx, r.spec.Name, j) })
	return func() error {
		_, err := call.Wait(r)
		return err
	}
}

func (r rig) expectCancelled(err error) {
	r.Helper()
	if !errors.Is(err, context.Canceled) {
		r.Errorf("Run = %v, want it cancelled", err)
	}
}

func cancel(r rig) {
	line := NewLifeline(r)
	note := filepath.Join(r.TempDir(), "note")
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	// The shell tidies up on TERM. Its child is deaf to that, and must get KILL.
	const script = "trap \"echo tidied >'%s'; exit\" TERM\n(trap '' TERM; %s exec sleep 1000 >/dev/null 2>&1) & wait"
	wait := r.begin(ctx, job(fmt.Sprintf(script, note, line.Hold()), nil))
	line.AwaitHeld(r)
	stop()
	r.expectCancelled(wait())
	line.AwaitFreed(r)
	r.expectFile(note, "tidied\n")
	r.succeed(job("true", nil))
}

func cancelWholeTree(r rig) {
	line := NewLifeline(r)
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	// Beside a grandchild and an orphan, there is a child in a session of its own, where setsid exists.
	gates := []Gate{NewGate(r), NewGate(r), NewGate(r)}
	j := job(line.Hold()+`sh -c 'sh first; :' & (sh second &); $(command -v setsid) sh third & wait`, nil)
	for i, name := range []string{"first", "second", "third"} {
		j.Texts = append(j.Texts, worker.Text{Path: name, Body: []byte(gates[i].Wait())})
	}
	wait := r.begin(ctx, j)
	for _, gate := range gates {
		gate.AwaitReached(r)
	}
	stop()
	r.expectCancelled(wait())
	line.AwaitFreed(r)
}

func concurrency(r rig) {
	n := min(12, cmp.Or(r.Slots, 12))
	meeting := r.TempDir()
	tool := r.send("tool", r.userFile("#!/bin/sh\necho \"$1\" >out\n", 0o755))
	results := make([]worker.Result, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			// None can end until all have begun.
			const script = `./tool %d && cd '%s' && touch %[1]d && until set -- *; [ $# = %[3]d ]; do sleep 0.05; done`
			j := job(fmt.Sprintf(script, i, meeting, n),
				[]worker.File{tool}, "out")
			j.Timeout = patience
			var err error
			results[i], err = r.fleet.Run(r.Context(), r.spec.Name, j)
			if err != nil || results[i].Failure != "" {
				r.Errorf("job %d: %+v, %v", i, results[i], err)
			}
		})
	}
	running.Wait()
	for i := 0; i < n && !r.Failed(); i++ {
		r.expectFile(r.fetch(results[i].Outputs[0]), fmt.Sprintln(i))
	}
}

func closing(r rig) {
	line := NewLifeline(r)
	wait := r.begin(r.Context(), job("touch unfinished\n"+line.Hold()+"sleep 1000", nil, "out"))
	line.AwaitHeld(r)
	check(r, r.fleet.Close())
	if err := wait(); err == nil {
		r.Error("a job that Close cut short reported no error")
	}
	line.AwaitFreed(r)
	for _, pattern := range []string{"unfinished", "put-*", "upload-*", "tierwise-function-*"} {
		if left := r.kept(pattern); len(left) > 0 {
			r.Errorf("left behind: %v", left)
		}
	}
	r.expectNoUploads()
	if _, err := r.fleet.Run(r.Context(), r.spec.Name, job("true", nil)); err == nil {
		r.Error("a job ran after Close")
	}
}
