//go:build linux || darwin

package proc

// Identify returns the ID of the process with this number, and whether there is one running.
func Identify(pid int) (_ ID, running bool) {
	p, found := inspect(pid)
	return ID{Pid: pid, Born: p.started}, found && !p.zombie
}
