//go:build linux || darwin

package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// tether is a descriptor, beyond those that sh can name, at which a task holds its output pipe
// once more. A process that is left behind then keeps the pipe open even if its output is
// redirected, and so the end of the pipe shows that there is nobody to search for.
const tether = 10

// settle is how long the output may stay open after the shell has ended, before we search for the
// processes that hold it.
const settle = 50 * time.Millisecond

// Run runs a command in a session of its own. When ctx ends, all its processes get TERM and then
// KILL. Whatever the command leaves running ends with it, or after the wait that Background asks for.
// If some process may live on, the error has the kind Unstopped.
func (g *Guard) Run(ctx context.Context, c Command) (Outcome, error) {
	outcome := Outcome{Exit: -1}
	if err := g.start(); err != nil {
		return outcome, fmt.Errorf("starting the guard of tasks: %w", err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return outcome, err
	}
	defer r.Close()
	input := g.nothing
	if c.Input != "" {
		var stop func()
		input, stop, err = feed(c.Input)
		if err != nil {
			w.Close()
			return outcome, err
		}
		defer stop()
	}
	kin := family{mark: g.newMark()}
	began := time.Now()
	kin.leader, err = g.launch(c, kin.mark, input, w)
	w.Close()
	if err != nil {
		return outcome, err
	}
	place := g.roster.add(kin.leader)
	unwatch := func() {}
	if c.Watch != nil {
		unwatch = c.Watch(kin.leader)
	}
	last := tail{size: c.TailSize}
	exited := background(func() { awaitExit(kin.leader) })
	drained := background(func() { drain(r, &last, c.Output) })

	leftAny := false
	select {
	case <-exited:
		leftAny = kin.leftAny(time.Since(began), drained)
	case <-ctx.Done():
		outcome.Stopped = true
	}
	if leftAny && c.Background != nil && succeeded(kin.leader) {
		outcome.Unfinished, outcome.Stopped = kin.await(ctx, c.Background)
	}
	if outcome.Stopped {
		kin.terminate(cmp.Or(c.Grace, TermGrace))
	}
	if outcome.Stopped || leftAny {
		err = kin.kill()
	}
	kin.signalGroup(syscall.SIGKILL)
	outcome.Elapsed = time.Since(began)
	if !within(drainGrace, drained) {
		r.Close()
		<-drained
		if err == nil && outcome.Stopped {
			err = errors.New("a process that cannot be traced to the task still holds its output")
		}
	}
	outcome.Tail = last.String()

	// Until the shell is reaped, its id, which is also its group's and its session's, can be
	// given to no other process. So that comes after the last signal.
	g.roster.remove(place)
	unwatch()
	if within(drainGrace, exited) {
		if lost := reap(kin.leader, &outcome); err == nil {
			return outcome, lost
		}
	} else {
		go func() { _ = reap(kin.leader, new(Outcome)) }()
		err = errors.Join(err, errors.New("the task's shell has not ended"))
	}
	return outcome, failure.As(failure.Unstopped, err)
}

// launch does without os/exec, which would reap the shell as soon as it ends.
func (g *Guard) launch(c Command, mark string, input, output *os.File) (int, error) {
	const closed = ^uintptr(0)
	out := output.Fd()
	files := slices.Repeat([]uintptr{closed}, tether+1)
	files[0], files[1], files[2], files[tether] = input.Fd(), out, out, out
	if c.Untethered {
		files[tether] = closed
	}
	starting.RLock()
	defer starting.RUnlock()
	shell := cmp.Or(c.Shell, Shell())
	pid, err := syscall.ForkExec(shell, append([]string{filepath.Base(shell)}, c.Args...), &syscall.ProcAttr{
		Dir: c.Dir, Env: append(slices.Clip(c.Env), mark), Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("starting %s: %w", shell, err)
	}
	return pid, nil
}

// feed returns a pipe that yields text and then ends.
func feed(text string) (_ *os.File, stop func(), _ error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		_, _ = io.WriteString(w, text)
		w.Close()
	}()
	return r, func() { r.Close(); w.Close() }, nil
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func drain(r io.Reader, last *tail, whole io.Writer) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := r.Read(buffer[:])
		if err != nil {
			return
		}
		_, _ = last.Write(buffer[:n])
		_, _ = whole.Write(buffer[:n])
	}
}

func reap(pid int, into *Outcome) error {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	err := uninterrupted(func() error {
		_, err := syscall.Wait4(pid, &status, 0, &usage)
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for the task's shell: %w", err)
	}
	into.Exit = status.ExitStatus()
	if status.Signaled() {
		into.Signal = status.Signal()
		into.Exit = 128 + int(into.Signal)
	}
	into.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	// A child starts out in our memory, and Linux counts our peak as the child's. Only a figure
	// above ours, by more than the kernel's counters are off, is the task's own.
	var own syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil && peak(&usage) > peak(&own)+4<<20 {
		into.PeakMemory = peak(&usage)
	}
	return nil
}

func peak(usage *syscall.Rusage) (bytes int64) {
	bytes = int64(usage.Maxrss) //nolint:unconvert // It has 32 bits on some systems.
	if runtime.GOOS == "linux" {
		bytes *= 1024
	}
	return bytes
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
