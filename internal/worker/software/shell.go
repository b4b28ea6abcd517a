package software

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

// variablesFile takes the variables of a shell. They stay out of its output, where whatever else is printed
// could mix with them, and where secrets among them would be shown.
type variablesFile string

func (r Request) variablesFile() variablesFile {
	return variablesFile(filepath.Join(r.Scratch, "variables"))
}

// saveCommand writes the file. It holds exported functions too, since bash passes those on as variables.
func (f variablesFile) saveCommand() string {
	return "(umask 077; exec /usr/bin/env -0 >|" + proc.Quote(string(f)) + ")"
}

// ownVariable matches the variables that describe one process, and those that are Tierwise's to set.
var ownVariable = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|SHELLOPTS|TIERWISE_\w*)=`)

// take removes the file, and returns what the shell had made of the environment before. It returns nil if the
// shell never wrote the file.
func (f variablesFile) take(before Env) Env {
	text, err := os.ReadFile(string(f))
	_ = os.Remove(string(f))
	if err != nil || !strings.HasSuffix(string(text), "\x00") {
		return nil
	}
	entries := strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
	env := slices.DeleteFunc(entries, ownVariable.MatchString)
	for _, entry := range before {
		if ownVariable.MatchString(entry) {
			env = append(env, entry)
		}
	}
	return env
}
