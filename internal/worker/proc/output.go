package proc

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
)

// Output runs a program that only reports something, and returns its standard output. If it fails,
// the error is its standard error.
func Output(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = env
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = drainGrace
	err := runInOwnSession(cmd)
	message := strings.TrimSpace(stderr.String())
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case message != "":
		return nil, errors.New(message)
	}
	return nil, err
}

func runInOwnSession(cmd *exec.Cmd) error {
	if err := ownSession(cmd); err != nil {
		return err
	}
	if err := start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}
