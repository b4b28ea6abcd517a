package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// succeeded reports whether a child that has ended, and has not been reaped, did so with status 0.
func succeeded(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_xstat == 0
}

// processesSince lists all processes, which here takes one call.
func processesSince(int, time.Duration, func(pid int) bool) []process { return processes() }

// mayWrite cannot tell here. So it takes any process for a writer but a daemon, which leads a session.
func (p process) mayWrite(func(path string) bool) bool { return p.session != p.pid }

// hasPendingJob adds nothing to mayWrite here.
func hasPendingJob([]process) bool { return false }
