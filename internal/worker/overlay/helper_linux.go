package overlay

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// helperFlag makes this program the helper. Its other arguments are a folder, and a command to run there.
const helperFlag = "--tierwise-overlay-helper"

// Go cannot mount between fork and exec, so a new process of this program does it. That takes over before
// main, and so works in any program that uses Tierwise as a library.
func init() {
	if len(os.Args) < 4 || os.Args[1] != helperFlag {
		return
	}
	fmt.Fprintln(os.Stderr, "tierwise: overlay:", runHelper(os.Args[2], os.Args[3], os.Args[4:]))
	os.Exit(1)
}

// Possible reports whether an overlay is worth trying. The helper cannot be started if this code has been
// loaded into another program.
func Possible() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
}

// throughHelper returns a command that starts the helper in new namespaces, and has it run c in dir.
func throughHelper(c proc.Command, dir string) proc.Command {
	c.Args = append([]string{helperFlag, dir, cmp.Or(c.Shell, proc.Shell())}, c.Args...)
	c.Shell = "/proc/self/exe"
	c.Direct = nil
	c.System = syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		c.System.Cloneflags |= unix.CLONE_NEWUSER
		c.System.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		c.System.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// The kernel works on the layers with the rights of whoever mounted them.
		c.System.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
	}
	return c
}

// runHelper starts in the view, and returns only if it fails.
func runHelper(dir, shell string, args []string) error {
	file, err := os.Open(specFile)
	if err != nil {
		return err
	}
	var s spec
	if err := gob.NewDecoder(file).Decode(&s); err != nil {
		return err
	}
	if err := s.mount(); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		if err := dropCapabilities(); err != nil {
			return err
		}
	}
	if err := s.readBack(); err != nil {
		return err
	}
	if err := os.Chdir(dir); err != nil {
		return err
	}
	// This also shows that the task can write through the overlay.
	if err := os.WriteFile(filepath.Join(s.View, mountedFile), nil, 0o600); err != nil {
		return err
	}
	return syscall.Exec(shell, append([]string{filepath.Base(shell)}, args...), os.Environ())
}

// dropCapabilities acts on one thread, which is enough because a program stays on its first thread until main.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
