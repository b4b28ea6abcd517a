package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/worker/container"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/internal/worker/script"
)

// execute runs the script of a job that has been staged.
func (r *Runner) execute(ctx context.Context, job *Job, a attempt) (Result, error) {
	parsed, err := script.Read(job.Script)
	if err != nil {
		return Result{Exit: -1}, unreadable(err)
	}
	if job.Container != "" {
		return r.executeInContainer(ctx, job, a, parsed)
	}
	command, err := r.command(job, a, parsed)
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		return Result{Exit: -1}, err
	}
	result, err := r.supervise(ctx, job, a, command)
	return result, a.explain(hostNotesPath, result.Exit, err)
}

// command is how to run a job's script outside a container.
func (r *Runner) command(job *Job, a attempt, parsed *script.Script) (proc.Command, error) {
	locale, err := r.locale(job)
	if err != nil {
		return proc.Command{}, err
	}
	command := proc.Command{
		Shell: r.bash(), Dir: a.task(), Env: environment(r.env, locale, job, a.task()),
		Background: a.background(job), Watch: r.holdToShare(job),
	}
	if absent := lacking(job.Needs, command.Env, a.task()); len(absent) > 0 {
		return command, unfit("needs %s, not found on the site's PATH", strings.Join(absent, ", "))
	}
	command.Args, err = a.shellArgs(job, parsed, command.Shell != "")
	return command, err
}

func (r *Runner) executeInContainer(ctx context.Context, job *Job, a attempt, parsed *script.Script) (Result, error) {
	background := a.background(job)
	task := container.Task{
		Image: job.Container, Dir: a.task(), Env: ownVariables(standardLocale, job), Needs: job.Needs,
		Cores: r.enforcedCores(job), Idle: background.Idle, Limit: background.Limit,
	}
	var err error
	task.BashScript, err = strictText(job, parsed, script.Bash, container.NotesPath)
	if err == nil && parsed.BashOnly() == "" {
		task.ShScript, err = strictText(job, parsed, script.Sh, container.NotesPath)
	}
	if err != nil {
		return Result{Exit: -1}, err
	}
	box, err := r.engines.Prepare(ctx, task)
	if err != nil {
		return Result{Exit: -1}, err
	}
	command := box.Command
	if !box.Detached() {
		command.Watch = r.holdToShare(job)
	}
	result, err := r.supervise(ctx, job, a, command)
	if box.Detached() {
		// These are the figures of the engine's client.
		result.CPU, result.PeakMemory = 0, 0
	}
	if unstopped := box.Close(err == nil); unstopped != nil {
		return result, unstopped
	}
	if _, failed := errors.AsType[fault](err); failed || err == nil {
		if refusal := box.Refusal(result.Exit, result.Tail); refusal != nil {
			return Result{Exit: -1, Tail: result.Tail, Logged: result.Logged}, refusal
		}
	}
	if name := box.Unfinished(); name != "" && err == nil {
		err = leftRunning(name)
	}
	return result, a.explain(container.NotesPath, result.Exit, err)
}

// enforcedCores is the share to hold a job to, or 0 for none.
func (r *Runner) enforcedCores(job *Job) float64 {
	if r.shares == nil {
		return 0
	}
	return job.Cores
}

func (r *Runner) holdToShare(job *Job) func(session int) (release func()) {
	cores := r.enforcedCores(job)
	if cores == 0 {
		return nil
	}
	return func(session int) func() { return r.shares.Hold(session, cores) }
}

// supervise runs a command with the job's timeout and log.
func (r *Runner) supervise(ctx context.Context, job *Job, a attempt, command proc.Command) (Result, error) {
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, job.Timeout, timeout(job.Timeout))
		defer cancel()
	}
	log := logFile{path: a.log(), limit: logLimit}
	command.Output = &log
	command.TailSize = tailSize
	if r.logless {
		command.Output = io.Discard
		command.TailSize = loglessTailSize
	}
	command.Grace = job.Grace
	outcome, err := r.guard.Run(ctx, command)
	failpoint.Step("a script ended")
	switch {
	case err != nil:
	case outcome.Stopped:
		err = context.Cause(ctx)
	case outcome.Signal != 0:
		err = fault(fmt.Sprintf("ended by signal %d (%v)", int(outcome.Signal), outcome.Signal))
	case outcome.Exit != 0:
		err = fault(fmt.Sprintf("exit status %d", outcome.Exit))
	case outcome.Unfinished != "":
		err = leftRunning(outcome.Unfinished)
	}
	return Result{
		Exit: outcome.Exit, Tail: outcome.Tail, Logged: log.finish(tailSize, r.keptLog(job.Name)),
		Elapsed: outcome.Elapsed, CPU: outcome.CPU, PeakMemory: outcome.PeakMemory,
	}, err
}
