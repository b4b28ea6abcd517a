package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/site/workdir"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/store/httpstore"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

// listening starts the line on which a function or store gives its URL.
const listening = "tierwise listening at"

// Serve is the command `worker KIND --dir DIR`: it serves a site for the coordinator that holds
// this process's standard input, until that input or ctx ends. A VM's jobs outlive the input.
func Serve(ctx context.Context, kind platform.Kind, dir string) error {
	coordinator := Coordinator()
	switch {
	case dir == "":
		return errors.New("a worker needs --dir")
	case kind == platform.VM:
		return vm.Serve(ctx, dir, coordinator)
	case kind == platform.Function, kind == platform.Store:
		return serveOnLoopback(ctx, kind, dir)
	}
	return fmt.Errorf("a worker serves a vm, a function or a store, not %q", kind)
}

// Coordinator returns the stream to the process that started this one.
func Coordinator() io.ReadWriter {
	// The end of the input is how we learn that the coordinator has gone, and these signals must not
	// kill us first. Ignoring them would not do, as tasks would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	proc.WidenPipe(os.Stdin)
	proc.WidenPipe(os.Stdout)
	return struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}
}

func serveOnLoopback(ctx context.Context, kind platform.Kind, dir string) error {
	input := bufio.NewReader(os.Stdin)
	secret, err := input.ReadString('\n')
	secret = strings.TrimSpace(secret)
	if err != nil || secret == "" {
		return errors.New("the worker was given no secret on its standard input")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, input)
		cancel()
	}()
	// This comes before the announcement, so that a bad folder fails the start and not a call.
	serve, sweep, err := prepare(kind, dir, secret)
	if err != nil {
		return err
	}
	leave, err := workdir.Enter(dir, sweep)
	if err != nil {
		return err
	}
	defer leave()
	listener, address, err := wire.Loopback()
	if err != nil {
		return err
	}
	defer listener.Close()
	if _, err := fmt.Printf("\n%s %s\n", listening, address); err != nil {
		return err
	}
	return serve(ctx, listener)
}

// serveFunc serves requests until ctx ends.
type serveFunc func(ctx context.Context, l net.Listener) error

// prepare returns the server of a function or a store, and the means to clear up after one that was
// killed. What that cannot remove is only wasted room.
func prepare(kind platform.Kind, dir, secret string) (serve serveFunc, sweep func(), err error) {
	if kind == platform.Function {
		work := filepath.Join(dir, "work")
		return func(ctx context.Context, l net.Listener) error { return function.Serve(ctx, l, work, secret) },
			func() { _ = archive.Remove(work) }, nil
	}
	blobs, err := store.OpenFolder(filepath.Join(dir, "blobs"))
	if err != nil {
		return nil, nil, err
	}
	handler := httpstore.Handler(blobs, httpstore.Key(secret))
	return func(ctx context.Context, l net.Listener) error { return wire.Serve(ctx, l, handler) },
		func() { _ = blobs.Sweep() }, nil
}
