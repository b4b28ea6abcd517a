package lambda

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	runtimeapi "github.com/aws/aws-lambda-go/lambda"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/worker"
)

// stopMargin is how long before Lambda's deadline a task is stopped, so that it can be given TERM
// and KILL and its output still be reported.
const stopMargin = 5 * time.Second

// IsRuntime reports whether Lambda started this process as a function's bootstrap.
func IsRuntime() bool { return len(os.Args) == 1 && os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" }

// Serve runs calls until Lambda ends the process. It returns only if it cannot begin.
func Serve() error {
	if err := restartWithoutKeys(); err != nil {
		return fmt.Errorf("restarting without the role's keys: %w", err)
	}
	runtimeapi.Start(handler{scratch: ownedScratch(os.Getenv)})
	return errors.New("the connection to Lambda ended")
}

var keyVariables = []string{
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY", "AWS_SECRET_KEY",
	"AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
}

// restartWithoutKeys starts the program afresh without the keys of the function's role, which it never uses.
// Unsetting them would leave them in /proc, where a task could read them.
func restartWithoutKeys() error {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(keyVariables, name)
	})
	if len(env) == len(os.Environ()) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, env)
}

type handler struct {
	scratch scratch
}

// Invoke answers every valid call with a record, whatever became of its job.
func (h handler) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	var call function.Call
	const invalid = "the payload is not a call of Tierwise's: %w"
	if err := json.Unmarshal(payload, &call); err != nil {
		return nil, fmt.Errorf(invalid, err)
	}
	if err := call.Validate(); err != nil {
		return nil, fmt.Errorf(invalid, err)
	}
	return json.Marshal(h.run(ctx, &call))
}

func (h handler) run(ctx context.Context, call *function.Call) function.Record {
	unprepared := func(err error) function.Record {
		if failure.KindOf(err) == failure.Full {
			return function.OverLimit(call.Job.Name, failure.Unfit, "the function's disk is full")
		}
		return function.Failed(call.Job.Name, fmt.Errorf("preparing the function's disk: %w", err))
	}
	dir, clean, err := h.scratch.take()
	if err != nil {
		return unprepared(err)
	}
	defer clean()
	// Lambda has no home folder, and its layers bring libraries.
	env := append(worker.BasicEnv(), "HOME="+dir, "TMPDIR="+dir)
	if libraries := os.Getenv("LD_LIBRARY_PATH"); libraries != "" {
		env = append(env, "LD_LIBRARY_PATH="+libraries)
	}
	// An instance is frozen between calls, so no connection is kept from one to the next.
	executor, err := function.NewExecutor(dir, env)
	if err != nil {
		return unprepared(err)
	}
	defer executor.Close()
	var limit time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		limit = max((left - min(stopMargin, left/4)).Round(100*time.Millisecond), time.Millisecond)
	}
	return executor.Run(ctx, call, limit)
}
