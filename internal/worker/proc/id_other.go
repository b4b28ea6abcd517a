//go:build !linux && !darwin

package proc

// Identify finds no process on this system.
func Identify(pid int) (_ ID, running bool) { return ID{Pid: pid}, false }
