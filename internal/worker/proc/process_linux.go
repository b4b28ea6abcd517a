package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func processes() (all []process) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func inspect(pid int) (process, bool) {
	var buffer [1024]byte
	stat := readStart("/proc/"+strconv.Itoa(pid)+"/stat", buffer[:])
	// The name may itself hold spaces and brackets.
	from := bytes.IndexByte(stat, '(')
	to := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[to+1:]))
	// These count from the field after the name; see proc_pid_stat(5).
	const state, parent, group, session, threads, started = 0, 1, 2, 3, 17, 19
	if from < 0 || to < from || len(fields) <= started {
		return process{}, false
	}
	number := func(field int) int64 {
		n, _ := strconv.ParseInt(fields[field], 10, 64)
		return n
	}
	return process{
		identity: identity{pid: pid, started: number(started)},
		parent:   int(number(parent)), group: int(number(group)), session: int(number(session)),
		name: string(stat[from+1 : to]),
		// A process whose first thread has ended shows as a zombie while the others run on.
		zombie: strings.ContainsAny(fields[state], "ZX") && number(threads) <= 1,
	}, true
}

// readStart reads as much of a file in /proc as fits the buffer, or nothing. It makes three system calls, where
// os.ReadFile makes ten.
func readStart(path string, buffer []byte) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// environOf returns the NUL-separated variables that a process was started with, if we may see them.
func environOf(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}

// awaitExit waits for a child to end, and does not reap it.
func awaitExit(pid int) {
	_ = retryOnEINTR(func() error {
		return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	})
}

// memoryFile returns a file that needs no disk, or nil.
func memoryFile() *os.File {
	fd, err := unix.MemfdCreate("tierwise-guard", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "tierwise-guard")
}
