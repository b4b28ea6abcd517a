package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/worker/script"
)

// statFields are those that follow the name in a stat file; see proc_pid_stat(5).
func statFields(path string) []string {
	stat, _ := os.ReadFile(path)
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// succeeded reports whether a child that has ended, and has not been reaped, did so with status 0.
func succeeded(pid int) bool {
	const status = 49
	fields := statFields("/proc/" + strconv.Itoa(pid) + "/stat")
	return len(fields) <= status || fields[status] == "0"
}

// processesSince lists at least the running processes that have started since one that began a given time
// ago. For a short task, those are the few ids given out since, which spares a search of them all.
// It may leave out the leaders of tasks.
func processesSince(first int, ago time.Duration, leadsTask func(pid int) bool) []process {
	const few = 200
	last := newestID()
	if ago > time.Second || last < first || last > first+few {
		return processes()
	}
	var found []process
	for pid := first + 1; pid <= last; pid++ {
		if leadsTask(pid) {
			continue
		}
		if p, ok := inspect(pid); ok && !p.zombie {
			found = append(found, p)
		}
	}
	return found
}

// loadFile stays open, because it is read after every task.
var loadFile = sync.OnceValues(func() (*os.File, error) { return os.Open("/proc/loadavg") })

// newestID returns the id that was last given to a process, or 0.
func newestID() int {
	file, err := loadFile()
	if err != nil {
		return 0
	}
	var buffer [128]byte
	n, _ := file.ReadAt(buffer[:], 0)
	text := bytes.TrimSpace(buffer[:n])
	id, _ := strconv.Atoi(string(text[bytes.LastIndexByte(text, ' ')+1:]))
	return id
}

var shells = strings.Fields("sh bash dash ash ksh zsh csh tcsh fish")

// mayWrite reports whether a process is at work, is a shell, or has a result open for writing.
func (p process) mayWrite(isResult func(path string) bool) bool {
	dir := "/proc/" + strconv.Itoa(p.pid)
	arguments, _ := os.ReadFile(dir + "/cmdline")
	program, _, _ := strings.Cut(string(arguments), "\x00")
	if slices.Contains(shells, filepath.Base(program)) && p.name != script.WatcherName {
		return true
	}
	threads, _ := filepath.Glob(dir + "/task/*/stat")
	descriptors, _ := filepath.Glob(dir + "/fd/*")
	return slices.ContainsFunc(threads, isWorking) || slices.ContainsFunc(descriptors, func(link string) bool {
		path, _ := os.Readlink(link)
		info, err := os.Lstat(link) // the link's mode is that in which the file is open
		return err == nil && info.Mode()&0o200 != 0 && isResult(path)
	})
}

// isWorking reports whether a thread is running, or waiting for a disk.
func isWorking(statPath string) bool {
	fields := statFields(statPath)
	return len(fields) > 0 && (fields[0] == "R" || fields[0] == "D")
}

// hasPendingJob reports whether a job that the command started may yet write, although it is idle now,
// as a download is before its first byte. A server or a sleep will not.
func hasPendingJob(members []process) bool {
	jobs := 0
	for _, p := range members {
		switch {
		case p.name == script.WatcherName:
			jobs++
		case p.name == "sleep" || p.listens():
			jobs--
		}
	}
	return jobs > 0
}

// listeningSocket matches the inode of one in the tables of proc_net(5): for TCP, then for Unix.
var listeningSocket = regexp.MustCompile(`(?m) 0A (?:\S+ +){5}(\d+) | 00010000 \S+ \S+ +(\d+)`)

// listens reports whether a process has a socket on which it takes connections.
func (p process) listens() bool {
	dir := "/proc/" + strconv.Itoa(p.pid)
	var sockets []string
	for _, table := range []string{"tcp", "tcp6", "unix"} {
		text, _ := os.ReadFile(dir + "/net/" + table)
		for _, match := range listeningSocket.FindAllStringSubmatch(string(text), -1) {
			sockets = append(sockets, "socket:["+match[1]+match[2]+"]")
		}
	}
	descriptors, _ := filepath.Glob(dir + "/fd/*")
	return slices.ContainsFunc(descriptors, func(link string) bool {
		target, _ := os.Readlink(link)
		return slices.Contains(sockets, target)
	})
}
