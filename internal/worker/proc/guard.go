//go:build linux || darwin

package proc

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
)

//go:embed guard.sh
var guardScript string

// Guard runs commands that do not outlive this process, even if it is killed outright. One small
// shell, started on first use, watches over them all. The zero value is ready to use.
type Guard struct {
	mu    sync.Mutex
	shell *exec.Cmd
	input io.WriteCloser
	// devNull is the tasks' standard input.
	devNull     *os.File
	sessionList sessionList
	id          string
	marks       atomic.Int64
}

// newMark returns the variable by which one task's processes are known. The guard's id is in its
// name, so that a task that runs Tierwise passes on both marks.
func (g *Guard) newMark() string {
	return "TIERWISE_TASK_" + g.id + "=" + strconv.FormatInt(g.marks.Add(1), 10)
}

// start starts the watching shell, unless it is running. A failure is not remembered, since its cause may
// pass.
func (g *Guard) start() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shell != nil {
		return nil
	}
	defer func() {
		if err != nil {
			g.closeFiles()
		}
	}()
	g.devNull, err = os.Open(os.DevNull)
	if err != nil {
		return err
	}
	g.sessionList.file, err = unlinkedTempFile()
	if err != nil {
		return err
	}
	g.id = rand.Text()
	shell := exec.Command(Shell(), "-c", guardScript, "tierwise-guard", g.id)
	shell.Dir = "/"
	shell.ExtraFiles = []*os.File{g.sessionList.file}
	shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LC_ALL=C"}
	if err := ownSession(shell); err != nil {
		return err
	}
	g.input, err = shell.StdinPipe()
	if err != nil {
		return err
	}
	if err := start(shell); err != nil {
		return err
	}
	g.shell = shell
	return nil
}

func (g *Guard) closeFiles() {
	g.devNull.Close()
	g.sessionList.file.Close()
}

// Close ends the watching shell. Call it once, when no Run is in progress.
func (g *Guard) Close() error {
	if g.shell == nil {
		return nil
	}
	defer g.closeFiles()
	_, _ = io.WriteString(g.input, "done\n")
	return errors.Join(g.input.Close(), g.shell.Wait())
}
