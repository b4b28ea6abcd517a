package proc

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// cleanupTimeout bounds the wait for a Cleanup. With TermGrace, it is less than a cancel may take.
const cleanupTimeout = 6 * time.Second

// Cleanup is a script that ends something that no signal of ours reaches, such as a container. It
// runs when asked to, or when this process dies. Call either Run or Dismiss, once.
type Cleanup struct {
	shell  *exec.Cmd
	input  io.WriteCloser
	stderr tail
}

// StartCleanup starts a shell that waits to run script with args. The script must be safe to run twice.
func StartCleanup(script string, env []string, args ...string) (*Cleanup, error) {
	// If this process dies, the thing to clean up may still be starting, so the script runs twice.
	// Its output is discarded then, because a write to our closed pipe would kill the shell.
	waiting := "undo() (\n" + script + `
)
read -r word
case $word in
dismiss) ;;
run) undo "$@" ;;
*) exec >/dev/null 2>&1; undo "$@"; sleep 2; undo "$@" ;;
esac`
	args = append([]string{"-c", waiting, "tierwise-undo"}, args...)
	c := &Cleanup{shell: exec.Command(Shell(), args...)}
	c.shell.Dir = "/"
	c.shell.Env = env
	c.shell.Stderr = &c.stderr
	c.shell.WaitDelay = drainGrace
	if err := ownSession(c.shell); err != nil {
		return c, err
	}
	var err error
	c.input, err = c.shell.StdinPipe()
	if err != nil {
		return c, err
	}
	return c, start(c.shell)
}

// Dismiss says that there is nothing to clean up.
func (c *Cleanup) Dismiss() { _ = c.tell("dismiss") }

// Run runs the script. One that takes too long is an error, but is left to finish.
func (c *Cleanup) Run() error { return c.tell("run") }

func (c *Cleanup) tell(word string) error {
	_, _ = io.WriteString(c.input, word+"\n")
	var err error
	exited := inBackground(func() { err = c.shell.Wait() })
	inTime := waitFor(cleanupTimeout, exited)
	if !inTime {
		return fmt.Errorf("no answer within %v", cleanupTimeout)
	}
	if stderr := strings.TrimSpace(c.stderr.String()); err != nil && stderr != "" {
		return errors.New(stderr)
	}
	return err
}
