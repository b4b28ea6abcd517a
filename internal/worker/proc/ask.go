package proc

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
)

// Ask runs a program that only reports something, and returns its standard output. If it fails,
// the error is its standard error.
func Ask(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	var out bytes.Buffer
	var said tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = env
	cmd.Stdout = &out
	cmd.Stderr = &said
	cmd.WaitDelay = drainGrace
	err := ownSession(cmd)
	if err == nil {
		err = start(cmd)
	}
	if err == nil {
		err = cmd.Wait()
	}
	switch words := strings.TrimSpace(said.String()); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return out.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case words != "":
		return nil, errors.New(words)
	}
	return nil, err
}
