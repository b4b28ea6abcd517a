package proc

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// undoLimit bounds the wait for an Undo. With TermGrace, it is less than a cancel may take.
const undoLimit = 6 * time.Second

// Undo is a script that ends something that no signal of ours reaches, such as a container. It
// runs when asked to, or when this process dies. Call either Run or Dismiss, once.
type Undo struct {
	shell *exec.Cmd
	input io.WriteCloser
	said  tail
}

// ArmUndo starts a shell that waits to run script with args. The script must bear repeating.
func ArmUndo(script string, env []string, args ...string) (*Undo, error) {
	// At our death, what is to be undone may be only just coming about: hence the second go. Our
	// end of the output is gone by then, and a write to it would be fatal.
	waiting := "undo() (\n" + script + `
)
read -r word
case $word in
dismiss) ;;
run) undo "$@" ;;
*) exec >/dev/null 2>&1; undo "$@"; sleep 2; undo "$@" ;;
esac`
	u := &Undo{shell: exec.Command(Shell(), append([]string{"-c", waiting, "tierwise-undo"}, args...)...)}
	u.shell.Dir = "/"
	u.shell.Env = env
	u.shell.Stderr = &u.said
	u.shell.WaitDelay = drainGrace
	err := ownSession(u.shell)
	if err == nil {
		u.input, err = u.shell.StdinPipe()
	}
	if err == nil {
		err = start(u.shell)
	}
	return u, err
}

// Dismiss says that there is nothing to undo.
func (u *Undo) Dismiss() { _ = u.tell("dismiss") }

// Run runs the script. One that takes too long is an error, but is left to finish.
func (u *Undo) Run() error { return u.tell("run") }

func (u *Undo) tell(word string) error {
	_, _ = io.WriteString(u.input, word+"\n")
	var err error
	if !within(undoLimit, background(func() { err = u.shell.Wait() })) {
		return fmt.Errorf("no answer within %v", undoLimit)
	}
	if said := strings.TrimSpace(u.said.String()); err != nil && said != "" {
		return errors.New(said)
	}
	return err
}
