package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/base/awake"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/run/engine/core"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/worker"
)

const (
	// probeEvery is how often a lost site is tried again.
	probeEvery = 15 * time.Second
	// forgetLimit bounds the wait for a VM to drop its records, which only saves it room.
	forgetLimit = 3 * time.Second
	// auditWidth is how many copies are asked about at once.
	auditWidth = 32
)

// caller makes calls to the fleet, and waits for them. Its fields never change, so any goroutine may use it.
type caller struct {
	fleet   Fleet
	journal Journal
	clock   clock
	device  string
}

// make fills in the reply to a call. It stops at the first error, which the reply may have already.
// paid ends when paid work must stop.
func (c *caller) make(ctx, paid context.Context, r *core.Reply) {
	watch := awake.Start()
	waitedBefore := c.waited(r.Call)
	if r.Err == nil {
		r.Err = c.move(ctx, r)
	}
	r.Took.Start = c.clock.now()
	if r.Err == nil {
		r.Err = c.act(ctx, paid, r)
	}
	r.Took.Finish = c.clock.now()
	r.Slept = watch.Slept() || c.waited(r.Call) > waitedBefore
}

// waited is how long the sites of a call have waited for a person so far.
func (c *caller) waited(call *core.Call) time.Duration {
	total := c.fleet.Waited(call.Step.Site)
	for i := range call.Moves {
		total += c.fleet.Waited(call.Moves[i].From) + c.fleet.Waited(call.Moves[i].To)
	}
	return total
}

func (c *caller) move(ctx context.Context, r *core.Reply) error {
	moves := r.Call.Moves
	for i := range moves {
		m := &moves[i]
		m.Took.Start = c.clock.now()
		moved, err := c.fleet.Move(ctx, m.Content.Ref, m.From, m.To)
		m.Took.Finish = c.clock.now()
		if err != nil {
			r.Stuck = m
			if failure.KindOf(err) == failure.Missing && m.Source != nil {
				return cmp.Or(c.checkSendable(ctx, r, *m.Source), err)
			}
			return err
		}
		m.Sent, m.Relayed, m.Borrowed = moved.Sent, moved.Relayed, moved.Borrowed
		r.Moved = moves[:i+1]
	}
	return nil
}

// act does what a call's step is for, once its files have been moved.
func (c *caller) act(ctx, paid context.Context, r *core.Reply) error {
	site, file := r.Call.Step.Site, r.Call.File
	switch r.Call.Step.Kind {
	case stage.StartSite:
		return c.startSite(ctx, site)
	case stage.StopVM:
		return c.stopVM(ctx, paid, r.Call)
	case stage.ImportFile:
		seen, err := c.fleet.Import(ctx, file.At, file.Last)
		r.Seen = seen
		return err
	case stage.PublishFile:
		if err := c.unlink(file); err != nil {
			return err
		}
		done, err := c.fleet.Publish(ctx, file.Content, file.At, file.Last)
		r.Seen, r.SetAside = done.Observation, done.SetAside
		return err
	case stage.RunTask, stage.AwaitDuplicate, stage.CancelStray:
		return c.attempt(ctx, r)
	}
	return nil
}

func (c *caller) startSite(ctx context.Context, site string) error {
	if err := c.fleet.Start(ctx, site); err != nil {
		return err
	}
	if site == c.device {
		return nil
	}
	return c.journal.Use(site)
}

// stopVM has a VM drop what is of no more use, and stops it. Neither a failure nor an interrupt ends this.
func (c *caller) stopVM(ctx, paid context.Context, call *core.Call) error {
	site := call.Step.Site
	ctx = context.WithoutCancel(ctx)
	forgetting, cancel := untilEither(ctx, paid)
	defer cancel()
	c.forget(forgetting, site, call.Forget)
	if call.Collection != nil {
		c.collect(forgetting, *call.Collection)
	}
	if err := c.fleet.Release(ctx, site); err != nil {
		return err
	}
	for _, a := range call.Ending {
		ended := *a
		ended.State = state.Dropped
		ended.Kind = failure.Lost
		ended.Ended = time.Now()
		_ = c.journal.End(&ended, "") // a later run finds that the job is gone
	}
	return nil
}

func (c *caller) forget(ctx context.Context, site string, jobs []string) {
	ctx, cancel := context.WithTimeout(ctx, forgetLimit)
	defer cancel()
	_ = c.fleet.Forget(ctx, site, jobs) // records only take up room
}

// attempt records an attempt, sees it through, and records its end if that is known.
func (c *caller) attempt(ctx context.Context, r *core.Reply) error {
	a := r.Call.Attempt
	record := &a.Record
	var err error
	switch {
	case a.Cancel && record.Outlives:
		err = c.fleet.Cancel(ctx, record.Site, record.Name)
	case a.Cancel:
		err = c.fleet.StopCall(ctx, record.Site, record.Name)
	case a.Job == nil:
		r.Adopted = true
		r.Result, err = c.fleet.Adopt(ctx, record.Site, record.Name)
	default:
		err = c.submit(ctx, r)
		if r.Attempt == nil {
			return err
		}
	}
	r.Attempt = record
	if err == nil && !a.Cancel {
		err = c.takeResult(ctx, r)
	}
	if failure.KindOf(err) == failure.Missing {
		r.Absent = c.absent(ctx, a.Inputs)
	}
	if mayBeRunning(ctx, a, err) {
		return err
	}
	if a.Names.InFolder {
		succeeded := err == nil && r.Result.Failure == ""
		err = cmp.Or(err, c.takeAtNames(ctx, r, succeeded))
	}
	ended := endedRecord(a, r.Result, err)
	// This comes first, so that after a crash the next run hears the result again and writes the log then.
	c.keepLog(ctx, r, ended)
	if err := c.journal.End(ended, a.Holder); err != nil {
		// What is not committed has not happened. A VM will tell the next run again.
		return failure.As(failure.KindOf(err), fmt.Errorf("recording its end: %w", err))
	}
	r.Attempt = ended
	c.removeLogBlob(ctx, r)
	return err
}

// submit records a new attempt, and runs its job. It sets the reply's Attempt once there is a record.
func (c *caller) submit(ctx context.Context, r *core.Reply) (err error) {
	a := r.Call.Attempt
	if err := c.checkNames(ctx, r); err != nil {
		return err
	}
	a.Record.Began = time.Now()
	if err := c.journal.Begin(&a.Record); err != nil {
		return err
	}
	r.Attempt = &a.Record
	if err := c.makeWay(ctx, r); err != nil {
		return endedError{err}
	}
	r.Result, err = c.fleet.Run(ctx, a.Record.Site, *a.Job)
	if a.Names.InFolder && err != nil && !mayBeRunning(ctx, a, err) {
		r.Result.AtNames = c.fleet.RemoveUnfinished(a.Job)
	}
	return err
}

// takeResult does what must come before a job's result is recorded.
func (c *caller) takeResult(ctx context.Context, r *core.Reply) error {
	a := r.Call.Attempt
	if r.Result.Failure != "" {
		if a.Names.InFolder || a.Names.Staged {
			c.explainFailure(r)
		}
		if a.Names.Staged && !a.Answered.Load() {
			c.writeFailedLogs(context.WithoutCancel(ctx), r)
		}
		return nil
	}
	if len(r.Result.Outputs) != a.Outputs {
		return endedError{fmt.Errorf("%s returned %d outputs for %d", a.Record.Site, len(r.Result.Outputs), a.Outputs)}
	}
	if a.Names.Staged {
		// If this fails, the attempt stays open, and whoever adopts it tries again.
		return c.takeStagedResult(ctx, r)
	}
	return nil
}

// endedError is that of an attempt whose job is known not to be running.
type endedError struct{ error }

func (e endedError) Unwrap() error { return e.error }

// mayBeRunning reports whether an attempt's job may have outlived the call that ended with err.
func mayBeRunning(ctx context.Context, a *core.Attempt, err error) bool {
	_, hasEnded := errors.AsType[endedError](err)
	return err != nil && !hasEnded && a.Record.Outlives && (a.Cancel || !provesEnd(ctx, err))
}

// provesEnd reports whether an error from a VM proves that the job is not running there.
func provesEnd(ctx context.Context, err error) bool {
	switch failure.KindOf(err) {
	case failure.Vanished, failure.Throttled, failure.Missing, failure.Full:
		return true
	case "":
		return ctx.Err() != nil
	}
	return false
}

// endedRecord is the record of an attempt that has ended. A success claims the task, unless another has.
func endedRecord(a *core.Attempt, result worker.Result, err error) *state.Attempt {
	ended := a.Record
	ended.Ended = time.Now()
	ended.State = state.Dropped
	ended.Kind = result.Kind
	ended.Failure = result.Failure
	ended.Seconds = result.Elapsed.Seconds()
	ended.Exit = result.Exit
	ended.Tail = result.Tail
	ended.Logged = result.Logged
	switch {
	case err != nil:
		ended.Kind = failure.KindOf(err)
	case result.Failure != "":
		ended.State = state.Failed
	case !a.Cancel:
		isFirst := a.Answered.CompareAndSwap(false, true)
		if isFirst {
			ended.State = state.Done
			ended.Outputs = a.OutputDates.Apply(result.Outputs)
		}
	}
	return &ended
}

// absent returns those copies that their sites do not hold. One that cannot be asked about is taken as held.
func (c *caller) absent(ctx context.Context, copies []core.Copy) (absent []core.Copy) {
	lacking := make([]bool, len(copies))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(auditWidth)
	for i := range copies {
		asking.Go(func() error {
			has, err := c.fleet.Has(ctx, copies[i].Site, copies[i].Content.Ref)
			lacking[i] = !has && err == nil
			return err
		})
	}
	_ = asking.Wait()
	for i := range copies {
		if lacking[i] {
			absent = append(absent, copies[i])
		}
	}
	return absent
}

// awaitSite tries a lost site until it answers. It returns an error if it has to give up.
func (c *caller) awaitSite(ctx context.Context, p core.Probe) error {
	for {
		if err := pause.For(ctx, probeEvery); err != nil {
			return err
		}
		if p.OnlyWhileOn {
			uptime := c.fleet.Uptime(p.Site)
			if !uptime.On {
				return errors.New("the VM is off")
			}
			if uptime.Stopping {
				continue // its stop command may yet fail
			}
		}
		if err := c.fleet.Start(ctx, p.Site); err == nil {
			return nil
		}
	}
}
