// Package software prepares the environment in which a site's tasks find their programs: that which the
// site's setup leaves (setup.go), with a task's conda environment (conda.go) activated in it (activate.go).
//
// Each is worked out once, by a shell that then writes its variables to a pipe (variables.go). A task is only
// given those variables, so it starts as quickly as any other.
package software

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tierwise/tierwise/internal/worker/once"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/workflow"
)

// keepFailure is long enough for all the tasks that are ready to hear of one failure. It is not kept for
// good, because a function's worker outlives the run.
const keepFailure = time.Minute

// Site prepares the environments of one worker, for any number of tasks at once.
type Site struct {
	guard *proc.Guard
	base  Env
	// dir holds the conda environments that are made from files. Other workers may use it too.
	dir string
	// shellLimit bounds a setup or an activation, and makeLimit the making of a conda environment.
	shellLimit, makeLimit time.Duration

	setups    once.Map[string, Env]
	activated once.Map[activation, Env]
}

// activation is a conda environment on top of a setup.
type activation struct {
	setup string
	conda workflow.Conda
}

// NewSite starts from the environment base, runs commands under guard, and keeps what it makes in dir.
func NewSite(guard *proc.Guard, base Env, dir string) *Site {
	s := &Site{guard: guard, base: base, dir: dir, shellLimit: 5 * time.Minute, makeLimit: 2 * time.Hour}
	s.setups.KeepFailure = keepFailure
	s.activated.KeepFailure = keepFailure
	return s
}

// Request is what one task asks for.
type Request struct {
	// Setup is the site's, or "". Conda may be nil.
	Setup string
	Conda *workflow.Conda
	// Scratch is a folder to write in, which is the caller's to remove.
	Scratch string
	// Output takes what is printed, if it falls to this request to do the work.
	Output io.Writer
}

// Error says that a setup has failed, or that a conda environment could not be made or activated.
type Error struct {
	// Cause has the cure too.
	Cause string
	// Output is the end of what was printed.
	Output string
}

func (e *Error) Error() string { return e.Cause }

func failed(output, format string, args ...any) error {
	return &Error{Cause: fmt.Sprintf(format, args...), Output: output}
}

// Prepare returns the variables that a task starts from, which the caller must not change. If the site has
// no program to make a conda environment with, or none of the name asked for, the error has the kind Unfit.
func (s *Site) Prepare(ctx context.Context, r Request) (Env, error) {
	env, err := s.afterSetup(ctx, r)
	if err != nil || r.Conda == nil {
		return env, err
	}
	known := s.activated.At(activation{r.Setup, *r.Conda})
	return known.Get(ctx, func() (Env, error) {
		prefix, err := s.condaPrefix(ctx, r, env)
		if err != nil {
			return nil, err
		}
		return s.activate(ctx, r, env, prefix)
	})
}

func (s *Site) afterSetup(ctx context.Context, r Request) (Env, error) {
	if r.Setup == "" {
		return s.base, nil
	}
	return s.setups.At(r.Setup).Get(ctx, func() (Env, error) { return s.runSetup(ctx, r) })
}
