package software

import (
	"context"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// ending is how a command has ended.
type ending struct {
	exit int
	// fault is "" for a success, and otherwise a phrase such as "exit status 1".
	fault string
	// tail is the end of its output.
	tail string
}

// run runs a command in the request's scratch folder. An error means that the site failed or that ctx ended.
func (s *Site) run(ctx context.Context, r Request, command proc.Command, limit time.Duration) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command.Dir = r.Scratch
	command.Output = r.Output
	outcome, err := s.guard.Run(limited, command)
	end := ending{exit: outcome.Exit, tail: outcome.Tail}
	switch {
	case err != nil:
		return end, err
	case ctx.Err() != nil:
		return end, context.Cause(ctx)
	case outcome.Stopped:
		end.fault = fmt.Sprintf("stopped after %v", limit)
	case outcome.Exit != 0:
		end.fault = fmt.Sprintf("exit status %d", outcome.Exit)
	}
	return end, nil
}

// programCommand hands on each argument as it is: the shell only replaces itself.
func programCommand(env Env, program string, args ...string) proc.Command {
	return proc.Command{Args: append([]string{"-c", `exec "$@"`, "sh", program}, args...), Env: env}
}
