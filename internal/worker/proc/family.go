//go:build linux || darwin

package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// identity tells a process from a later one with the same id.
type identity struct {
	pid int
	// born is when it started, in the system's own unit.
	born int64
}

type process struct {
	identity
	parent, group, session int
	name                   string
	// dead means that it only waits to be reaped.
	dead bool
}

// family is the processes of one task: those in its session, those with its mark in their
// environment, and all that descend from them.
type family struct {
	// leader is the task's shell, which must not have been reaped.
	leader int
	mark   string
	// known keeps hold of a process whose only tie to the task was a parent that has since died.
	known map[identity]bool
}

// living searches all of the system's processes, which is too slow to do for every task.
func (f *family) living() []process { return f.among(processes()) }

func (f *family) among(candidates []process) []process {
	if f.known == nil {
		f.known = map[identity]bool{}
	}
	leader, _ := inspect(f.leader)
	var found []process
	children := map[int][]process{}
	for _, p := range candidates {
		switch {
		case p.born < leader.born || p.dead:
		case p.session == f.leader || f.known[p.identity] || f.marks(p.pid):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		f.known[parent.identity] = true
		for _, child := range children[parent.pid] {
			if child.born >= parent.born {
				found = append(found, child)
			}
		}
	}
	return found
}

func (f *family) marks(pid int) bool {
	for entry := range bytes.SplitSeq(environOf(pid), []byte{0}) {
		if string(entry) == f.mark {
			return true
		}
	}
	return false
}

// signalGroup drops its error: a search shows whom the signal missed.
func (f *family) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-f.leader, signal) }

// terminate sends TERM to each process once, and gives them time to tidy up.
func (f *family) terminate(grace time.Duration) {
	// Search first, while parents are alive to lead to their children.
	members := f.living()
	f.signalGroup(syscall.SIGTERM)
	for _, p := range members {
		if p.group != f.leader {
			_ = p.signal(syscall.SIGTERM)
		}
	}
	poll(grace, func() bool {
		// Watching those that we know is cheaper than a search.
		members = slices.DeleteFunc(members, process.gone)
		if len(members) == 0 {
			members = f.living()
		}
		return len(members) == 0
	})
}

// kill sends KILL until no process is left, and names those that outlast it.
func (f *family) kill() error {
	var survivors []error
	var quiet int
	poll(killGrace, func() bool {
		members := f.living()
		f.signalGroup(syscall.SIGKILL)
		survivors = nil
		for _, p := range members {
			if err := p.signal(syscall.SIGKILL); err != nil {
				survivors = append(survivors, fmt.Errorf("process %d (%s) cannot be killed: %w", p.pid, p.name, err))
			} else {
				survivors = append(survivors, fmt.Errorf("process %d (%s) is still there %v after KILL", p.pid, p.name, killGrace))
			}
		}
		// One search can miss a process that is just then handing over to its child.
		quiet++
		if len(members) > 0 {
			quiet = 0
		}
		return quiet == 2
	})
	return errors.Join(survivors[:min(len(survivors), 5)]...)
}

func (p process) gone() bool {
	now, ok := inspect(p.pid)
	return !ok || now.dead || now.identity != p.identity
}

// signal spares a stranger that has been given p's id. Where the system has handles on processes,
// FindProcess takes one, so the id cannot change hands between the check and the signal either.
func (p process) signal(signal syscall.Signal) error {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if p.gone() {
		return nil
	}
	if err := handle.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// poll asks, less and less often, until done is true or the limit has passed.
func poll(limit time.Duration, done func() bool) {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done() && time.Now().Before(deadline); pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
}
