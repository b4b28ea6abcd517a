package power

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// shownBytes is how much of a failed command's output is reported.
const shownBytes = 4 << 10

// gate runs a script once a line arrives, and never if its input ends first.
const gate = `read -r _ && exec "$0" -c "$1" </dev/null`

// run runs one of the user's commands. It is no task: it outlives us if we are killed, and what it
// leaves in the background, such as a tunnel, stays. The script begins only when announce has
// returned, so that the watcher cannot miss it.
func (c *Controller) run(ctx context.Context, script string, limit time.Duration, announce func(proc.ID)) error {
	// A pipe would tie the command to our life, and us to that of its background.
	output, err := os.CreateTemp("", "tierwise-")
	if err == nil {
		defer output.Close()
		_ = os.Remove(output.Name())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %v", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, proc.Shell(), "-c", gate, proc.Shell(), script)
	cmd.Dir = c.commandDir()
	cmd.Env = c.Env
	// A full disk must not keep a VM running.
	if output != nil {
		cmd.Stdout, cmd.Stderr = output, output
	}
	detach(cmd)
	err = runGated(cmd, announce)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	said := c.outputTail(output)
	if said != "" {
		return fmt.Errorf("%w; it said:\n%s", err, said)
	}
	return err
}

func runGated(cmd *exec.Cmd, announce func(proc.ID)) error {
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	process, _ := proc.Identify(cmd.Process.Pid)
	announce(process)
	_, _ = io.WriteString(input, "\n") // if the shell has died, Wait says so
	return cmd.Wait()
}

// commandDir is the platform file's folder. If that has been removed, the VM must still be stopped.
func (c *Controller) commandDir() string {
	dir := filepath.Dir(c.Platform.Path)
	if _, err := os.Stat(dir); err != nil {
		return "/"
	}
	return dir
}

func (c *Controller) outputTail(output *os.File) string {
	info, err := output.Stat()
	if err != nil {
		return ""
	}
	// A secret that straddles the cut must be read whole to be known.
	margin := len(strings.Join(c.Secrets, ""))
	from := max(0, info.Size()-int64(shownBytes+margin))
	tail, _ := io.ReadAll(io.NewSectionReader(output, from, info.Size()-from))
	text := string(tail)
	for _, secret := range c.Secrets {
		secret = strings.TrimSpace(secret)
		if secret != "" {
			text = strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret)))
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(text[max(0, len(text)-shownBytes):], ""))
}
