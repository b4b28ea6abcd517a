//go:build linux || darwin

package proc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// processTree is the processes of one task: those in its session, those with its mark in their
// environment, and all that descend from them.
type processTree struct {
	// leader is the task's shell, which must not have been reaped.
	leader int
	mark   string
	// sessions are those of all the guard's tasks.
	sessions *sessionList
	// known remembers the members found so far, since a process may be tied to the task only by a parent
	// that has since died.
	known map[identity]bool
}

// members returns the task's running processes. It searches all of the system's, which is too slow to do
// for every task.
func (t *processTree) members() []process { return t.membersAmong(processes()) }

func (t *processTree) membersAmong(candidates []process) []process {
	if len(candidates) == 0 {
		return nil
	}
	if t.known == nil {
		t.known = map[identity]bool{}
	}
	leader, _ := inspect(t.leader)
	var found []process
	children := map[int][]process{}
	for _, p := range candidates {
		switch {
		case p.started < leader.started || p.zombie:
			// It is older than the task, or has ended.
		case p.session == t.leader || t.known[p.identity] || t.hasMark(p.pid):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		t.known[parent.identity] = true
		for _, child := range children[parent.pid] {
			if child.started >= parent.started {
				found = append(found, child)
			}
		}
	}
	return found
}

func (t *processTree) hasMark(pid int) bool {
	for entry := range bytes.SplitSeq(environOf(pid), []byte{0}) {
		if string(entry) == t.mark {
			return true
		}
	}
	return false
}

// signalGroup signals the shell's process group. It ignores errors, because the next search finds any
// process that the signal missed.
func (t *processTree) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-t.leader, signal) }

// terminate sends TERM to each process once, and gives them time to tidy up.
func (t *processTree) terminate(grace time.Duration) {
	// Search first, while parents are alive to lead to their children.
	members := t.members()
	t.signalGroup(syscall.SIGTERM)
	for _, p := range members {
		if p.group != t.leader {
			_ = p.signal(syscall.SIGTERM)
		}
	}
	poll(grace, func() bool {
		// Watching those that we know is cheaper than a search.
		members = slices.DeleteFunc(members, process.gone)
		if len(members) == 0 {
			members = t.members()
		}
		return len(members) == 0
	})
}

// kill sends KILL until no process is left, and names those that outlast it.
func (t *processTree) kill() error {
	var survivors []error
	var emptySearches int
	poll(killGrace, func() bool {
		members := t.members()
		t.signalGroup(syscall.SIGKILL)
		survivors = nil
		for _, p := range members {
			err := p.signal(syscall.SIGKILL)
			survivors = append(survivors, survivorError(p, err))
		}
		// One search can miss a process that is just then handing over to its child.
		emptySearches++
		if len(members) > 0 {
			emptySearches = 0
		}
		return emptySearches == 2
	})
	return errors.Join(survivors[:min(len(survivors), 5)]...)
}

// survivorError is what to report if a process outlasts KILL. errSignal is the error of sending that.
func survivorError(p process, errSignal error) error {
	if errSignal != nil {
		return fmt.Errorf("process %d (%s) cannot be killed: %w", p.pid, p.name, errSignal)
	}
	return fmt.Errorf("process %d (%s) is still there %v after KILL", p.pid, p.name, killGrace)
}
