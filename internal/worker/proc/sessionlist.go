//go:build linux || darwin

package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
)

// sessionList lists the sessions of running tasks, a line each, for the guard's shell to read once we
// are dead. Unlike a pipe, a file does not wake the shell for every change.
type sessionList struct {
	file *os.File

	mu sync.Mutex
	// lines holds the session on each line, or 0 where the line is free.
	lines []int
}

// add returns the line on which it has put a session.
func (l *sessionList) add(session int) (line int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line = slices.Index(l.lines, 0)
	if line < 0 {
		line = len(l.lines)
		l.lines = append(l.lines, 0)
	}
	l.lines[line] = session
	l.write(line, strconv.Itoa(session))
	return line
}

func (l *sessionList) remove(line int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(line, "")
	l.lines[line] = 0
}

func (l *sessionList) has(session int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.lines, session)
}

// write ignores errors. They are no reason to fail a task, since the guard also finds processes by their
// marks.
func (l *sessionList) write(line int, text string) {
	const width = 16
	_, _ = l.file.WriteAt(fmt.Appendf(nil, "%*s\n", width-1, text), int64(line)*width)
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
