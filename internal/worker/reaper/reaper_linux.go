// Package reaper reaps orphaned processes when this program is a container's first process.
package reaper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Needed reports whether orphans become this process's children.
func Needed() bool { return os.Getpid() == 1 }

// Run runs this program again as a child, and reaps every process until that one has ended. When
// ctx ends, the child gets SIGTERM. A server cannot reap orphans itself, as it would also take the
// exit statuses of its tasks.
func Run(ctx context.Context) (status int, err error) {
	program, err := os.Executable()
	if err != nil {
		return 0, fmt.Errorf("finding this program's own file: %w", err)
	}
	// In a group of its own, it does not get a terminal's Ctrl-C as well as our SIGTERM.
	child, err := os.StartProcess(program, os.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, err
	}
	detach := context.AfterFunc(ctx, func() { _ = child.Signal(syscall.SIGTERM) })
	defer detach()
	for {
		var ended syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ended, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 0, fmt.Errorf("waiting for the server: %w", err)
		case pid == child.Pid && ended.Signaled():
			return 128 + int(ended.Signal()), nil
		case pid == child.Pid:
			return ended.ExitStatus(), nil
		}
	}
}
