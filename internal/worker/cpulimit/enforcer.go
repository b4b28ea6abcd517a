// Package cpulimit keeps a task from using more than its share of cores while other tasks need them. It
// uses cgroups where it may, and otherwise pins tasks to CPUs.
//
// It checks the running tasks once a second, so short ones cost next to nothing. A limit that cannot be set
// is no reason to fail a task, so errors are ignored throughout.
package cpulimit

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// checkInterval is how often the limits of running tasks are brought up to date.
const checkInterval = time.Second

// Capped reports whether a share is a limit even while other cores are idle. Only a fraction is, because it
// can only come from a site's tiers. A whole share may be just the default for a task that never stated its
// cores.
func Capped(cores float64) bool { return cores != math.Trunc(cores) }

// task is the processes of one session, and their descendants.
type task struct {
	session int
	cores   float64
}

// mechanism is a way to hold tasks to their shares. Its methods are called one at a time.
type mechanism interface {
	// enforce is given every running task.
	enforce(tasks []*task)
	// forget is given a task that enforce has seen, once it has ended.
	forget(t *task)
	close()
}

// Enforcer holds one worker's tasks to their shares.
type Enforcer struct {
	// enforcing is held while the mechanism is in use, and is taken before mu.
	enforcing sync.Mutex
	mechanism mechanism

	mu sync.Mutex
	// running says of each task whether a check has seen it.
	running map[*task]bool
	// next is set while a check is scheduled.
	next *time.Timer
}

// NewEnforcer uses the best mechanism that the host offers, which may be none.
func NewEnforcer() *Enforcer {
	return &Enforcer{mechanism: bestMechanism(), running: map[*task]bool{}}
}

// Hold keeps a session to a share of cores, which is above 0, until release.
func (e *Enforcer) Hold(session int, cores float64) (release func()) {
	t := &task{session: session, cores: cores}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[t] = false
	if e.next == nil && e.mechanism != nil {
		e.next = time.AfterFunc(checkInterval, e.check)
	}
	return func() { e.release(t) }
}

func (e *Enforcer) release(t *task) {
	e.mu.Lock()
	seen := e.running[t]
	delete(e.running, t)
	e.mu.Unlock()
	if !seen {
		return
	}
	// This also waits for a check in progress. After that, the session's id may safely be reused.
	e.enforcing.Lock()
	defer e.enforcing.Unlock()
	e.mechanism.forget(t)
}

func (e *Enforcer) check() {
	e.enforcing.Lock()
	defer e.enforcing.Unlock()
	tasks := e.startCheck()
	if len(tasks) > 0 {
		e.mechanism.enforce(tasks)
	}
}

// startCheck returns the running tasks and marks them as seen. If there are any, it schedules the next
// check.
func (e *Enforcer) startCheck() []*task {
	e.mu.Lock()
	defer e.mu.Unlock()
	tasks := slices.Collect(maps.Keys(e.running))
	for _, t := range tasks {
		e.running[t] = true
	}
	e.next = nil
	if len(tasks) > 0 {
		e.next = time.AfterFunc(checkInterval, e.check)
	}
	return tasks
}

// Close leaves the host as it was found. Every task must have been released.
func (e *Enforcer) Close() {
	e.enforcing.Lock()
	defer e.enforcing.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.next != nil {
		e.next.Stop()
	}
	if e.mechanism != nil {
		e.mechanism.close()
		e.mechanism = nil
	}
}
