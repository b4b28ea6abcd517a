package proc

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func processes() (all []process) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		all = append(all, describe(&infos[i]))
	}
	return all
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid {
		return process{}, false
	}
	return describe(info), true
}

func describe(info *unix.KinfoProc) process {
	const zombieState = 5
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{
		identity: identity{pid: pid, started: info.Proc.P_starttime.Nano()},
		parent:   int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
		name:   unix.ByteSliceToString(info.Proc.P_comm[:]),
		zombie: info.Proc.P_stat == zombieState,
	}
}

// environOf returns the NUL-separated arguments and variables that a process was started with, as
// far as we may see them.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}

// awaitExit waits for a child to end, and does not reap it.
func awaitExit(pid int) {
	if queue, err := unix.Kqueue(); err == nil {
		defer unix.Close(queue)
		watch := []unix.Kevent_t{{
			Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD | unix.EV_ONESHOT, Fflags: unix.NOTE_EXIT,
		}}
		events := make([]unix.Kevent_t, 1)
		err := retryOnEINTR(func() error {
			_, err := unix.Kevent(queue, watch, events, nil)
			return err
		})
		if err == nil && events[0].Flags&unix.EV_ERROR == 0 {
			return
		}
	}
	// No watch could be set, most likely because the child has already ended.
	pauses := newPollPauses()
	for {
		if p, ok := inspect(pid); !ok || p.zombie {
			return
		}
		time.Sleep(pauses.NextBackOff())
	}
}

// memoryFile returns nil, as macOS has no such thing.
func memoryFile() *os.File { return nil }
