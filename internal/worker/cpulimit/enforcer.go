// Package cpulimit keeps a task from taking more than its share of cores at its neighbours' cost.
// It acts only on tasks that it finds running when it looks, so short ones cost next to nothing.
// Enforcement is never a reason to fail a task, and so errors are dropped throughout.
package cpulimit

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// lookEvery is how often running tasks are looked at.
const lookEvery = time.Second

// Capped reports whether a share is a limit even on idle cores. A fraction can only come from a
// site's tiers, where a whole share may be just the default for a task that never stated its cores.
func Capped(cores float64) bool { return cores != math.Trunc(cores) }

// task is the processes of one session, and their descendants.
type task struct {
	session int
	cores   float64
}

// means is a way to hold tasks to their shares. Its methods are called one at a time.
type means interface {
	// enforce is given every running task.
	enforce(tasks []*task)
	// forget is given a task that enforce has seen, once it has ended.
	forget(t *task)
	close()
}

// Enforcer holds one worker's tasks to their shares.
type Enforcer struct {
	// acting is held while means is in use, and is taken before mu.
	acting sync.Mutex
	means  means

	mu sync.Mutex
	// running says of each task whether it has been looked at.
	running map[*task]bool
	// next is set while a look is due.
	next *time.Timer
}

// NewEnforcer uses the best means that the host offers, which may be none.
func NewEnforcer() *Enforcer { return &Enforcer{means: bestMeans(), running: map[*task]bool{}} }

// Hold keeps a session to a share of cores, which is above 0, until release.
func (e *Enforcer) Hold(session int, cores float64) (release func()) {
	t := &task{session: session, cores: cores}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[t] = false
	if e.next == nil && e.means != nil {
		e.next = time.AfterFunc(lookEvery, e.look)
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
	// This also waits for a look in progress, after which the session's id may pass to a stranger.
	e.acting.Lock()
	defer e.acting.Unlock()
	e.means.forget(t)
}

func (e *Enforcer) look() {
	e.acting.Lock()
	defer e.acting.Unlock()
	if tasks := e.due(); len(tasks) > 0 {
		e.means.enforce(tasks)
	}
}

// due returns the running tasks, and if there are any, plans the next look.
func (e *Enforcer) due() []*task {
	e.mu.Lock()
	defer e.mu.Unlock()
	tasks := slices.Collect(maps.Keys(e.running))
	for _, t := range tasks {
		e.running[t] = true
	}
	e.next = nil
	if len(tasks) > 0 {
		e.next = time.AfterFunc(lookEvery, e.look)
	}
	return tasks
}

// Close leaves the host as it was found. Every task must have been released.
func (e *Enforcer) Close() {
	e.acting.Lock()
	defer e.acting.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.next != nil {
		e.next.Stop()
	}
	if e.means != nil {
		e.means.close()
		e.means = nil
	}
}
