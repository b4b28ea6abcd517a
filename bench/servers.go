package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// startServers lets start use the servers of the tests, which last until stop is called.
func startServers(start func(testing.TB)) (stop func(), err error) {
	host := &serverHost{}
	host.call(func() { start(host) })
	stop = func() {
		for _, cleanup := range slices.Backward(host.cleanups) {
			host.call(cleanup)
		}
	}
	if host.err != nil {
		stop()
	}
	return stop, host.err
}

// serverHost stands in for a test. It has only the methods that starting a server needs.
type serverHost struct {
	testing.TB
	cleanups []func()
	err      error
}

// call gives f a goroutine of its own, for Fatal to end.
func (h *serverHost) call(f func()) {
	var running sync.WaitGroup
	running.Go(f)
	running.Wait()
}

func (h *serverHost) Helper()                  {}
func (h *serverHost) Context() context.Context { return context.Background() }
func (h *serverHost) Cleanup(f func())         { h.cleanups = append(h.cleanups, f) }

func (h *serverHost) Fatal(args ...any) {
	h.err = errors.Join(h.err, errors.New(fmt.Sprint(args...)))
	runtime.Goexit()
}

func (h *serverHost) Fatalf(format string, args ...any) { h.Fatal(fmt.Sprintf(format, args...)) }
func (h *serverHost) Skipf(format string, args ...any)  { h.Fatalf(format, args...) }

func (h *serverHost) Setenv(name, value string) {
	if err := os.Setenv(name, value); err != nil {
		h.Fatal(err)
	}
}

func (h *serverHost) TempDir() string {
	dir, err := os.MkdirTemp("", "tierwise-bench")
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
