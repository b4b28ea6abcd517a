//go:build linux || darwin

package proc

import (
	"errors"
	"os"
	"syscall"
)

// identity tells a process from a later one with the same id.
type identity struct {
	pid int
	// started is when it started, in the system's own unit.
	started int64
}

type process struct {
	identity
	parent, group, session int
	name                   string
	// zombie means that it only waits to be reaped.
	zombie bool
}

func (p process) gone() bool {
	now, ok := inspect(p.pid)
	return !ok || now.zombie || now.identity != p.identity
}

// signal sends a signal to p, but not to a later process that has been given p's id. Where the system has
// handles on processes, FindProcess takes one, so the id cannot be reused between the check and the signal
// either.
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
