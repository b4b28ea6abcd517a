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
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// extraOutputFD is a descriptor, beyond those that sh can name, at which a task holds its output pipe
// once more. A process that is left behind then keeps the pipe open even if its output is
// redirected, and so the end of the pipe shows that there is nobody to search for.
const extraOutputFD = 10

// outputCloseDelay is how long the output may stay open after the shell has ended, before we search for the
// processes that hold it.
const outputCloseDelay = 50 * time.Millisecond

// Run runs a command in a session of its own. When ctx ends, all its processes get TERM and then
// KILL. Whatever the command leaves running ends with it, or after the wait that Background asks for.
// If some process may live on, the error has the kind Unstopped.
func (g *Guard) Run(ctx context.Context, c Command) (Outcome, error) {
	notRun := Outcome{Exit: -1}
	if err := g.start(); err != nil {
		return notRun, fmt.Errorf("starting the guard of tasks: %w", err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return notRun, err
	}
	defer r.Close()
	input := g.devNull
	if c.Input != "" {
		var stop func()
		input, stop, err = inputPipe(c.Input)
		if err != nil {
			w.Close()
			return notRun, err
		}
		defer stop()
	}
	mark := g.newMark()
	began := time.Now()
	leader, err := g.launch(c, mark, input, w)
	w.Close()
	if err != nil {
		return notRun, err
	}
	line := g.sessionList.add(leader)
	unwatch := func() {}
	if c.Watch != nil {
		unwatch = c.Watch(leader)
	}
	last := tail{size: c.TailSize}
	tree := processTree{leader: leader, mark: mark, sessions: &g.sessionList}
	e := execution{tree: tree, began: began, outcome: notRun}
	e.exited = inBackground(func() { awaitExit(leader) })
	e.drained = inBackground(func() { drain(r, &last, c.Output) })

	e.awaitEnd(ctx, &c)
	e.awaitOutput(r)
	e.outcome.Tail = last.String()

	// Until the shell is reaped, its id, which is also its group's and its session's, can be
	// given to no other process. So that comes after the last signal.
	g.sessionList.remove(line)
	unwatch()
	err = e.reapShell()
	return e.outcome, err
}

// execution is a command that has been started.
type execution struct {
	tree  processTree
	began time.Time
	// exited is closed when the shell has ended, and drained when its output has.
	exited, drained <-chan struct{}

	outcome Outcome
	// unstopped, unless nil, says why some process may still be running.
	unstopped error
}

// awaitEnd waits until the shell or ctx ends, and then ends the processes that are left.
func (e *execution) awaitEnd(ctx context.Context, c *Command) {
	hasLeftovers := false
	select {
	case <-e.exited:
		hasLeftovers = e.tree.hasLeftovers(time.Since(e.began), e.drained)
	case <-ctx.Done():
		e.outcome.Stopped = true
	}
	if hasLeftovers && c.Background != nil && succeeded(e.tree.leader) {
		e.outcome.Unfinished, e.outcome.Stopped = e.tree.awaitLeftovers(ctx, c.Background)
	}
	if e.outcome.Stopped {
		e.tree.terminate(cmp.Or(c.Grace, TermGrace))
	}
	if e.outcome.Stopped || hasLeftovers {
		e.unstopped = e.tree.kill()
	}
	e.tree.signalGroup(syscall.SIGKILL)
	e.outcome.Elapsed = time.Since(e.began)
}

// awaitOutput waits for the last of the output. If some process keeps the pipe open, it closes our end.
func (e *execution) awaitOutput(pipe *os.File) {
	drained := waitFor(drainGrace, e.drained)
	if drained {
		return
	}
	pipe.Close()
	<-e.drained
	if e.unstopped == nil && e.outcome.Stopped {
		e.unstopped = errors.New("a process that cannot be traced to the task still holds its output")
	}
}

// reapShell puts the shell's status and usage into the outcome, and returns the error of the whole run.
func (e *execution) reapShell() error {
	leader := e.tree.leader
	exited := waitFor(drainGrace, e.exited)
	if !exited {
		go func() { _ = reap(leader, new(Outcome)) }()
		stillRunning := errors.New("the task's shell has not ended")
		return failure.As(failure.Unstopped, errors.Join(e.unstopped, stillRunning))
	}
	err := reap(leader, &e.outcome)
	if e.unstopped != nil {
		return failure.As(failure.Unstopped, e.unstopped)
	}
	return err
}

// launch starts the shell and returns its id. It does not use os/exec, which
// would reap the shell as soon as it ends.
func (g *Guard) launch(c Command, mark string, input, output *os.File) (int, error) {
	const closed = ^uintptr(0)
	out := output.Fd()
	files := slices.Repeat([]uintptr{closed}, extraOutputFD+1)
	files[syscall.Stdin] = input.Fd()
	files[syscall.Stdout] = out
	files[syscall.Stderr] = out
	if !c.HelpersMayOutlive {
		files[extraOutputFD] = out
	}
	starting.RLock()
	defer starting.RUnlock()
	c.System.Setsid = true
	forkExec := func(p Program) (int, error) {
		return syscall.ForkExec(p.Path, p.Args, &syscall.ProcAttr{
			Dir: c.Dir, Env: append(slices.Clip(p.Env), mark), Files: files, Sys: &c.System,
		})
	}
	if c.Direct != nil {
		pid, err := forkExec(*c.Direct)
		if err == nil {
			return pid, nil
		}
	}
	shell := cmp.Or(c.Shell, Shell())
	pid, err := forkExec(Program{Path: shell, Args: append([]string{filepath.Base(shell)}, c.Args...), Env: c.Env})
	if err != nil {
		return 0, fmt.Errorf("starting %s: %w", shell, err)
	}
	return pid, nil
}

// inputPipe returns a pipe that yields text and then ends.
func inputPipe(text string) (_ *os.File, stop func(), _ error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		_, _ = io.WriteString(w, text)
		w.Close()
	}()
	stop = func() {
		r.Close()
		w.Close()
	}
	return r, stop, nil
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
