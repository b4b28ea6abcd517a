package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/awake"
	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/lifetime"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker/container"
	"github.com/tierwise/tierwise/internal/worker/cpulimit"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// How much of a task's output its result holds, with a log to turn to and without.
const tailSize, loglessTailSize = 8 << 10, 64 << 10

// Runner runs jobs, any number at once.
type Runner struct {
	dir        string
	env        []string
	jobs       *lifetime.Scope
	guard      proc.Guard
	closeGuard func() error
	logless    bool
	oomKills   oomCounter
	engines    *container.Engines
	// bash returns the path of bash, or "". siteLocale is findLocale. Each looks once.
	bash       func() string
	siteLocale func() []string
	// shares is nil where they are not enforced.
	shares *cpulimit.Enforcer

	// sweeping keeps Sweep from seeing a folder that is not yet in live.
	sweeping sync.RWMutex
	mu       sync.Mutex
	live     map[attempt]bool
}

// NewRunner returns a runner that makes its jobs' folders in dir and gives them env. It
// disturbs nothing that is already there.
func NewRunner(dir string, env []string) (*Runner, error) {
	r, err := newRunner(dir, env)
	if err == nil {
		r.shares = cpulimit.NewEnforcer()
	}
	return r, err
}

func newRunner(dir string, env []string) (*Runner, error) {
	dir, err := filepath.Abs(archive.ManagedFolder(dir))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// With no links in this part, any link on the way to an output is the task's doing.
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	r := &Runner{dir: dir, env: lastOfEach(env), oomKills: oomCounter{root: "/"}, jobs: lifetime.New(), live: map[attempt]bool{}}
	r.env = slices.DeleteFunc(r.env, localeVariable.MatchString)
	r.bash = sync.OnceValue(func() string { return lookPath("bash", r.env, "/") })
	r.siteLocale = sync.OnceValue(func() []string { return findLocale(r.env) })
	r.engines = container.NewEngines(&r.guard, r.env, filepath.Join(dir, "images"))
	r.closeGuard = sync.OnceValue(r.guard.Close)
	return r, nil
}

// NewLoglessRunner is NewRunner for a function, which keeps nothing. Its results have a longer
// Tail, and shares of cores are left to the platform.
func NewLoglessRunner(dir string, env []string) (*Runner, error) {
	r, err := newRunner(dir, env)
	if err == nil {
		r.logless = true
	}
	return r, err
}

// Close stops the jobs that are running and waits for them.
func (r *Runner) Close() error {
	r.jobs.Close()
	if r.shares != nil {
		r.shares.Close()
	}
	return r.closeGuard()
}

// Run runs a job and, if it succeeds, moves what it wrote into outputs, which must be on the same
// file system as the runner's folder. A task that fails is a Result with a Failure. An error means
// that the site failed or that ctx ended; its kind is Missing, Full, Unstopped or none.
func (r *Runner) Run(ctx context.Context, job Job, inputs store.Source, outputs *store.Folder) (Result, error) {
	result := Result{Exit: -1}
	if err := job.Validate(); err != nil {
		return result, err
	}
	ctx, leave, err := r.jobs.Enter(ctx)
	if err != nil {
		return result, err
	}
	defer leave()
	a, err := r.begin(job.Name)
	if err != nil {
		return result, err
	}
	defer r.end(a)

	killsBefore := r.oomKills.recent()
	r.dropUnfinished(&job)
	watch := awake.Start()
	began := time.Now()
	err = a.stage(ctx, &job, inputs)
	if err == nil {
		failpoint.Step("staged a task")
		keep := a.keeper(&job)
		staging := time.Since(began)
		result, err = r.execute(ctx, &job, a)
		err = cmp.Or(err, keep()) // after a failure too, so that what it wrote can be read
		result.Staging = staging
	}
	began = time.Now()
	if err == nil {
		result.Outputs, err = a.collect(ctx, job.Outputs, outputs)
		result.Storing = time.Since(began)
	}
	result.Slept = watch.Slept()
	switch {
	case err == nil:
		failpoint.Step("stored a task's outputs")
		return result, nil
	case failure.KindOf(err) == failure.Unstopped:
		return result, err
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	}
	if !result.blame(err) {
		return result, err
	}
	if result.Exit < 0 {
		return result, nil
	}
	if result.Kind == failure.Own {
		diagnose(&result, a, r.oomKills.now() > killsBefore)
	}
	result.Unfinished = r.keepUnfinished(&job, a, result.Kind != failure.Full)
	return result, nil
}

// blame makes an error the result's failure, and reports whether it is one of the task and not the site.
func (r *Result) blame(err error) bool {
	if note, ok := errors.AsType[noted](err); ok {
		r.Exit = note.Status
	}
	if cause, ok := errors.AsType[fault](err); ok {
		r.Failure = string(cause)
		r.Kind = failure.Own
	} else if cause, ok := errors.AsType[timeout](err); ok {
		r.Failure = cause.Error()
		r.Kind = failure.Timeout
	} else if failure.KindOf(err) == failure.Unfit {
		r.Failure = err.Error()
		r.Kind = failure.Unfit
	}
	return r.Failure != ""
}

// fault is an error that is the task's own, not the site's.
type fault string

func (f fault) Error() string { return string(f) }

// timeout is the error of a script that has run for as long as its job allows.
type timeout time.Duration

func (t timeout) Error() string { return fmt.Sprintf("timed out after %v", time.Duration(t)) }

// unfit is the error of a site that lacks something that the task needs.
func unfit(format string, args ...any) error {
	return failure.As(failure.Unfit, fmt.Errorf(format, args...))
}
