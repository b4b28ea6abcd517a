//go:build linux || darwin

package proc

import (
	"fmt"
	"os"
	"strconv"
	"sync"
)

// roster lists the sessions of running tasks, a line each, for the guard's shell to read once we
// are dead. Unlike a pipe, a file does not wake the shell for every change.
type roster struct {
	file *os.File

	mu    sync.Mutex
	lines int64
	blank []int64
}

// add returns the line on which it has put a session.
func (r *roster) add(session int) (line int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.blank); n > 0 {
		line, r.blank = r.blank[n-1], r.blank[:n-1]
	} else {
		line = r.lines
		r.lines++
	}
	r.write(line, strconv.Itoa(session))
	return line
}

func (r *roster) remove(line int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.write(line, "")
	r.blank = append(r.blank, line)
}

// write drops its error, which is no reason to fail a task: the guard also goes by marks.
func (r *roster) write(line int64, text string) {
	const width = 16
	_, _ = r.file.WriteAt(fmt.Appendf(nil, "%*s\n", width-1, text), line*width)
}

// namelessFile returns a file that is gone once it is closed.
func namelessFile() (*os.File, error) {
	if file := memoryFile(); file != nil {
		return file, nil
	}
	file, err := os.CreateTemp("", "tierwise-guard-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
