package sitetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/worker"
)

// durable reports whether the site's jobs outlive the calls that wait for them.
func (r rig) durable() bool { return r.spec.OutlivesRun() }

func (r rig) expectVanished(f *fleet.Fleet, name string) {
	r.Helper()
	result, err := f.Adopt(r.Context(), r.spec.Name, name)
	if failure.KindOf(err) != failure.Vanished {
		r.Errorf("Adopt = %+v, %v; want it vanished", result, err)
	}
}

func unknownJobs(r rig) {
	for _, giveUp := range []func(string){
		func(name string) { r.expectVanished(r.fleet, name) },
		func(name string) { check(r, r.fleet.Cancel(r.Context(), r.spec.Name, name)) },
	} {
		late := job("echo ran", nil)
		giveUp(late.Name)
		check(r, r.fleet.Forget(r.Context(), r.spec.Name, []string{late.Name}))
		if !r.durable() {
			continue
		}
		result, err := r.fleet.Run(r.Context(), r.spec.Name, late)
		if failure.KindOf(err) != failure.Vanished {
			r.Errorf("a job that came after it was given up gave %+v, %v", result, err)
		}
	}
}

func adoption(r rig) {
	gate := NewGate(r)
	j := job(gate.Wait()+"echo made >out", nil, "out")
	const secret = "not for any disk"
	j.Env = []worker.Variable{{Name: "SECRET", Value: secret}}
	wait := r.begin(r.Context(), j)
	gate.AwaitReached(r)
	r.expectNowhere(secret)

	// A fleet that comes and goes leaves the job alone.
	onlooker := r.another()
	check(r, onlooker.Start(r.Context(), r.spec.Name))
	check(r, onlooker.Close())

	next := r.another()
	if !r.durable() {
		r.expectVanished(next, j.Name)
		gate.Open(r)
		check(r, wait())
		return
	}
	joined := Begin(func() (worker.Result, error) { return next.Run(r.Context(), r.spec.Name, j) })
	adopted := Begin(func() (worker.Result, error) { return next.Adopt(r.Context(), r.spec.Name, j.Name) })
	gate.Open(r)
	check(r, wait())
	recorded := r.succeed(j)
	for _, call := range []*Call{joined, adopted} {
		result, err := call.Wait(r)
		if err != nil || fmt.Sprint(result) != fmt.Sprint(recorded) {
			r.Errorf("got %+v, %v; want %+v", result, err, recorded)
		}
	}
	r.expectNowhere(secret)

	check(r, next.Forget(r.Context(), r.spec.Name, []string{j.Name}))
	r.expectVanished(r.fleet, j.Name)
	_, err := r.fleet.Run(r.Context(), r.spec.Name, j)
	if failure.KindOf(err) != failure.Vanished {
		r.Errorf("a late copy of a forgotten job gave %v", err)
	}
	gate.ExpectReachedOnce(r)
	r.expectFile(r.fetch(recorded.Outputs[0]), "made\n")
}

func (r rig) expectNowhere(secret string) {
	r.Helper()
	for _, path := range r.onDisk("*") {
		// The worker is this very program, and holds the text of its tests.
		body, err := os.ReadFile(path)
		if err == nil && filepath.Base(path) != "tierwise" && strings.Contains(string(body), secret) {
			r.Errorf("%s holds a secret", path)
		}
	}
}

func cancelFromElsewhere(r rig) {
	if !r.durable() {
		r.Skip("the site's jobs end with their calls")
	}
	next := r.another()
	for _, stop := range []func(name string){
		func(name string) { check(r, next.Cancel(r.Context(), r.spec.Name, name)) },
		func(name string) {
			ctx, cancel := context.WithCancel(r.Context())
			cancel()
			_, err := next.Adopt(ctx, r.spec.Name, name)
			if !errors.Is(err, context.Canceled) {
				r.Errorf("Adopt = %v, want it cancelled", err)
			}
		},
	} {
		line := NewLifeline(r)
		note := filepath.Join(r.TempDir(), "note")
		j := job(fmt.Sprintf("trap \"echo tidied >'%s'; exit\" TERM\n%ssleep 1000 & wait", note, line.Hold()), nil)
		wait := r.begin(r.Context(), j)
		line.AwaitHeld(r)
		stop(j.Name)
		r.expectFile(note, "tidied\n")
		line.AwaitFreed(r)
		err := wait()
		if failure.KindOf(err) != failure.Vanished {
			r.Errorf("Run = %v, want it vanished", err)
		}
	}
}

func logs(r rig) {
	reader := r.another()
	read := func(name string) (string, error) {
		log, err := reader.Log(r.Context(), r.spec.Name, name)
		if err != nil {
			return "", err
		}
		defer log.Close()
		text, err := io.ReadAll(log)
		return string(text), err
	}
	gate := NewGate(r)
	j := job("echo first\n"+gate.Wait()+"yes | head -n 100000", nil)
	running := Begin(func() (worker.Result, error) { return r.fleet.Run(r.Context(), r.spec.Name, j) })
	gate.AwaitReached(r)
	keeps := r.spec.KeepsFiles()
	if keeps {
		Eventually(r, "the log of a running job never showed its output", func() bool {
			text, _ := read(j.Name)
			return text == "first\n"
		})
	}
	gate.Open(r)
	result, err := running.Wait(r)
	if err != nil || result.Logged != keeps {
		r.Fatalf("Logged = %v, %v", result.Logged, err)
	}
	check(r, r.fleet.Forget(r.Context(), r.spec.Name, []string{j.Name}))
	text, err := read(j.Name)
	if keeps && (err != nil || text != "first\n"+strings.Repeat("y\n", 100_000)) ||
		!keeps && !errors.Is(err, fs.ErrNotExist) {
		r.Errorf("the log has %d bytes (%v)", len(text), err)
	}
	if _, err := read("no-such-job"); !errors.Is(err, fs.ErrNotExist) || failure.KindOf(err) != "" {
		r.Errorf("the log of an unknown job gave %v", err)
	}
}

func purging(r rig) {
	const size = 100_000
	made := r.succeed(job(fmt.Sprintf("head -c %d /dev/zero >out", size), nil, "out")).Outputs[0]
	if !r.has(made) {
		r.Fatal("the site denies having an output")
	}
	if holds := fleet.DeviceHolds(r.state, made.Ref); holds != r.spec.IsDevice() {
		r.Errorf("DeviceHolds = %v", holds)
	}
	_, err := r.fleet.Purge(r.Context(), r.spec.Name)
	check(r, err)
	if r.holder != r.spec.Name {
		_, err = r.fleet.Purge(r.Context(), r.holder)
		check(r, err)
	}
	if left := r.kept(string(made.Hash)); len(left) > 0 || r.has(made) {
		r.Errorf("the blob outlived the purge: %v", left)
	}

	// The site is still of use.
	r.succeed(job(fmt.Sprintf("head -c %d /dev/zero >out", size), nil, "out"))
	freed, err := r.fleet.Purge(r.Context(), r.holder)
	if err != nil || freed < size || freed > 2*size {
		r.Errorf("Purge = %d, %v; want about %d", freed, err, size)
	}
}
