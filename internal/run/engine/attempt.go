package engine

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// order is all that one attempt needs, copied out of the run's state.
type order struct {
	attempt state.Attempt
	// job is nil for an attempt that was submitted earlier; stop says to cancel that, not wait for it.
	job  *worker.Job
	stop bool
	// inputs are where the job expects its files.
	inputs  []carry
	outputs int
	place   string
	dating  ledger.Dating
	// answered is set by the first of a task's attempts to succeed. Only that one counts.
	answered *atomic.Bool
}

func (f *follower) order(s *step) *order {
	o := &order{place: f.placeOf(s.site), stop: s.kind == stopStray}
	if s.earlier != nil {
		o.attempt = *s.earlier
	}
	if o.stop {
		return o
	}
	h := &f.histories[s.task]
	if h.answered == nil {
		h.answered = &atomic.Bool{}
	}
	o.answered, o.outputs = h.answered, len(f.graph.Outputs(s.task))
	o.dating = f.ledger.Dating(s.task)
	if s.earlier != nil {
		return o
	}
	f.jobs++
	o.job = f.job(s, fmt.Sprintf("%s-%d", f.name, f.jobs))
	s.cold = f.kindOf(s.site) == platform.Function && f.takeInstance(s.site)
	a := f.ledger.Blank(s.task)
	a.Name, a.Site, a.Cores, a.Began, a.Recipe = o.job.Name, s.site, s.cores, time.Now(), f.ledger.Recipe(s.task)
	a.Outlives = f.kindOf(s.site) == platform.VM
	o.attempt = *a
	f.ledger.Tasks[s.task].Active = a
	for _, file := range f.ledger.Reads(s.task) {
		o.inputs = append(o.inputs, carry{file: file, content: *file.Content, to: o.place})
		o.job.Inputs = append(o.job.Inputs, worker.File{Path: workflow.StagedPath(file.Name), Content: *file.Content})
	}
	return o
}

func (f *follower) job(s *step, name string) *worker.Job {
	command := f.taskOf(s).Command
	job := &worker.Job{
		Name: name, Script: command.Script, Needs: command.Needs, Cores: s.cores, Timeout: command.Timeout, Env: f.ledger.Env(s.task),
		// A site may hold the job to its memory, which no estimate is sure enough for.
		Container: command.Container, Memory: int64(min(f.ledger.Graph.Workflow.Tasks[s.task].Memory, 1<<62)),
		Keep: command.Keep, Expected: time.Duration(min(s.planned.length(), 1e9) * float64(time.Second)),
	}
	if s.grace < proc.TermGrace.Seconds() {
		job.Grace = time.Duration(s.grace * float64(time.Second))
	}
	for _, output := range f.graph.Outputs(s.task) {
		job.Outputs = append(job.Outputs, workflow.StagedPath(f.graph.Files[output].Name))
	}
	for _, list := range command.Lists {
		var body []byte
		if len(list.Names) > 0 {
			body = []byte(strings.Join(list.Names, "\n") + "\n")
		}
		job.Texts = append(job.Texts, worker.Text{Path: list.Path, Body: body})
	}
	return job
}

// attempt records an attempt, sees it through and records its end. It runs beside the follower.
func (f *follower) attempt(ctx context.Context, o *order, r *reply) {
	a := &o.attempt
	var result worker.Result
	switch {
	case o.stop && a.Outlives:
		r.err = f.fleet.Cancel(ctx, a.Site, a.Name)
	case o.stop:
	case o.job == nil:
		r.adopted = true
		result, r.err = f.fleet.Adopt(ctx, a.Site, a.Name)
	default:
		a.Began = time.Now()
		r.err = f.journal.Begin(a)
		if r.err != nil {
			return
		}
		result, r.err = f.fleet.Run(ctx, a.Site, *o.job)
	}
	r.attempt, r.result = a, result
	if failure.KindOf(r.err) == failure.Missing {
		r.absent = f.absent(ctx, o.inputs)
	}
	if r.err == nil && !o.stop && result.Failure == "" && len(result.Outputs) != o.outputs {
		r.err = fmt.Errorf("%s returned %d outputs for %d", a.Site, len(result.Outputs), o.outputs)
	} else if a.Outlives && r.err != nil && (o.stop || !over(ctx, r.err)) {
		return
	}

	ended := *a
	ended.Ended = time.Now()
	ended.Fate = state.Dropped
	ended.Kind = result.Kind
	ended.Failure = result.Failure
	ended.Exit = result.Exit
	ended.Tail = result.Tail
	ended.Logged = result.Logged
	switch {
	case r.err != nil:
		ended.Kind = failure.KindOf(r.err)
	case o.stop:
	case result.Failure != "":
		ended.Fate = state.Failed
	case o.answered.CompareAndSwap(false, true):
		ended.Fate, ended.Outputs = state.Done, o.dating.Apply(result.Outputs)
	}
	holder := o.place
	if holder == f.ledger.Device {
		holder = ""
	}
	if err := f.journal.End(&ended, holder); err != nil {
		// What is not committed has not happened. A VM will tell the next run again.
		r.err = failure.As(failure.KindOf(err), fmt.Errorf("recording its end: %w", err))
		return
	}
	r.attempt = &ended
}

// over reports whether an error from a VM proves that the job is not running there.
func over(ctx context.Context, err error) bool {
	switch failure.KindOf(err) {
	case failure.Vanished, failure.Throttled, failure.Missing, failure.Full:
		return true
	case "":
		return ctx.Err() != nil
	}
	return false
}
