//go:build linux || darwin

package proc

import (
	"fmt"
	"os"
	"strconv"
	"sync"
)

// sessionList lists the sessions of running tasks, a line each, for the guard's shell to read once we
// are dead. Unlike a pipe, a file does not wake the shell for every change.
type sessionList struct {
	file *os.File

	mu        sync.Mutex
	lines     int64
	freeLines []int64
}

// add returns the line on which it has put a session.
func (l *sessionList) add(session int) (line int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.freeLines); n > 0 {
		line = l.freeLines[n-1]
		l.freeLines = l.freeLines[:n-1]
	} else {
		line = l.lines
		l.lines++
	}
	l.write(line, strconv.Itoa(session))
	return line
}

func (l *sessionList) remove(line int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(line, "")
	l.freeLines = append(l.freeLines, line)
}

// write ignores errors. They are no reason to fail a task, since the guard also finds processes by their
// marks.
func (l *sessionList) write(line int64, text string) {
	const width = 16
	_, _ = l.file.WriteAt(fmt.Appendf(nil, "%*s\n", width-1, text), line*width)
}

// unlinkedTempFile returns a file that is gone once it is closed.
func unlinkedTempFile() (*os.File, error) {
	if file := memoryFile(); file != nil {
		return file, nil
	}
	file, err := os.CreateTemp("", "tierwise-guard-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
