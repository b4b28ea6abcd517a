package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/worker/script"
	"github.com/tierwise/tierwise/internal/worker/software"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// taskError is an error that is the task's own, not the site's.
type taskError string

func (e taskError) Error() string { return string(e) }

// timeoutError is the error of a script that has run for as long as its job allows.
type timeoutError time.Duration

func (t timeoutError) Error() string { return fmt.Sprintf("timed out after %v", time.Duration(t)) }

// unfit is the error of a site that lacks something that the task needs.
func unfit(format string, args ...any) error {
	return failure.As(failure.Unfit, fmt.Errorf(format, args...))
}

// recordFailure sets the result's Failure and Kind if err is a failure of the task. It reports whether it
// is; any other error is the site's.
func (r *Result) recordFailure(err error) bool {
	if note, ok := errors.AsType[notedError](err); ok {
		r.Exit = note.Status
	}
	if cause, ok := errors.AsType[taskError](err); ok {
		r.Failure = string(cause)
		r.Kind = failure.Own
	} else if cause, ok := errors.AsType[timeoutError](err); ok {
		r.Failure = cause.Error()
		r.Kind = failure.Timeout
	} else if cause, ok := errors.AsType[*software.Error](err); ok {
		r.Failure = cause.Cause
		r.Kind = failure.Software
	} else if failure.KindOf(err) == failure.Unfit {
		r.Failure = err.Error()
		r.Kind = failure.Unfit
	}
	return r.Failure != ""
}

// notedError is a failure that the script has reported itself.
type notedError script.Note

func (n notedError) Error() string { return script.Note(n).String() }

func (n notedError) Unwrap() error { return taskError(n.Error()) }

func unparsableCommand(cause error) error {
	const advice = "correct it, or move it to a script under tools"
	return taskError(fmt.Sprintf("its command cannot be run (%v); %s", cause, advice))
}

func leftRunning(name string) error {
	return taskError(fmt.Sprintf("left %q running in the background for %v; have the command wait for it, or kill it",
		name, backgroundLimit))
}
