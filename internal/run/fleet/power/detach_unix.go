//go:build unix

package power

import (
	"os/exec"
	"syscall"
)

// detach puts a command beyond the terminal's Ctrl-C, and has its children killed along with it.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return killGroup(cmd.Process.Pid) }
}

func killGroup(leader int) error { return syscall.Kill(-leader, syscall.SIGKILL) }
