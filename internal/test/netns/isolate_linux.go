package netns

import (
	"os/exec"
	"runtime"
	"syscall"
)

func runIsolated(cmd *exec.Cmd) error {
	// The death signal is sent when the starting thread ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}
