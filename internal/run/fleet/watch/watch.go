// Package watch is the line to a watcher: a process that outlives ours, and ends what would go on
// costing money if ours is killed. The watcher is told everything through a pipe, so no secret
// reaches the disk, and the end of that pipe is how it learns of our death.
package watch

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

// Role is the argument of the worker command that makes it a watcher.
const Role = "watch"

const greeting = "tierwise watcher v1 ready"

// Order says which site to watch, and how to reach it.
type Order struct {
	Site         platform.Site
	PlatformPath string
	// These are as in fleet.Config.
	StateDir, LockDir, Executable, Project string
	Patience                               time.Duration
	// Watched is the process that starts the watcher. Start fills it in.
	Watched proc.ID
	// InCharge means that the watched process holds the project's lock.
	InCharge bool
}

// Command is a start or stop command that is under way.
type Command struct {
	Process proc.ID
	Stops   bool
}

// message is one change to what the watcher knows.
type message struct {
	Add, Remove string
	Clear       bool
	Command     *Command
	Cutoff      time.Time
	StopFailed  bool
	Dismiss     bool
}

// Watcher keeps a list of a site's unfinished jobs, and shares it with a process while one is
// wanted. It is safe for concurrent use, and its zero value has no process.
type Watcher struct {
	mu      sync.Mutex
	jobs    map[string]bool
	cutoff  time.Time
	child   *proc.Child
	process proc.ID
	encoder *gob.Encoder
}

// Start returns once a process is watching, and says which.
func (w *Watcher) Start(ctx context.Context, order Order, env []string) (proc.ID, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.child != nil && !w.child.Exited() {
		return w.process, nil
	}
	order.Watched, _ = proc.Identify(os.Getpid())
	cmd := exec.Command(order.Executable, "worker", Role, "--dir", order.StateDir)
	cmd.Env = env
	child, err := proc.SpawnDetached("the watcher", cmd)
	if err != nil {
		return proc.ID{}, err
	}
	encoder := gob.NewEncoder(child)
	err = child.Handshake(ctx, func() error {
		if err := encoder.Encode(order); err != nil {
			return fmt.Errorf("instructing the watcher: %w", err)
		}
		_, err := child.Await(greeting)
		return err
	})
	if err != nil {
		return proc.ID{}, err
	}
	w.child, w.encoder = child, encoder
	w.process, _ = proc.Identify(cmd.Process.Pid)
	w.send(message{Cutoff: w.cutoff})
	for job := range w.jobs {
		w.send(message{Add: job})
	}
	return w.process, nil
}

// send drops its error: a watcher that has been killed must not fail the run, which does its job too.
func (w *Watcher) send(m message) {
	if w.child != nil {
		_ = w.encoder.Encode(m)
	}
}

// Add lists a job that may be about to run: on a VM by its name, and on Lambda by the URL that stops it.
func (w *Watcher) Add(job string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.jobs == nil {
		w.jobs = map[string]bool{}
	}
	w.jobs[job] = true
	w.send(message{Add: job})
}

// Remove says that a job has ended.
func (w *Watcher) Remove(job string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.jobs, job)
	w.send(message{Remove: job})
}

// Clear says that no job is worth waiting for.
func (w *Watcher) Clear() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.jobs)
	w.send(message{Clear: true})
}

// SetCutoff says until when jobs may be waited for.
func (w *Watcher) SetCutoff(cutoff time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cutoff = cutoff
	w.send(message{Cutoff: cutoff})
}

// Running tells of a command, which the watcher lets end before it acts.
func (w *Watcher) Running(c Command) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(message{Command: &c})
}

// Dismiss ends the process, and waits for that.
func (w *Watcher) Dismiss() {
	if child := w.last(message{Dismiss: true}); child != nil {
		_ = child.Close()
	}
}

// LeaveStop leaves the process to try again a stop command that has failed.
func (w *Watcher) LeaveStop() {
	if child := w.last(message{StopFailed: true}); child != nil {
		child.Drop()
	}
}

// last sends a final message, and gives up the process.
func (w *Watcher) last(m message) *proc.Child {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(m)
	child := w.child
	w.child = nil
	return child
}
