package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/internal/run/engine/core"
	"github.com/tierwise/tierwise/internal/run/engine/spend"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/schedule"
)

var errRetryCalledOff = errors.New("the retry was called off")

// executor carries out the core's orders. It owns the goroutines and the contexts of calls, and sends
// what comes of them to the loop.
type executor struct {
	caller   *caller
	observer Observer
	billing  *spend.Billing
	// beforeCall is called when a call has been added to the bill, and has not yet been made.
	beforeCall func()

	// ctx ends with an interrupt. preparing also ends with StopPreparing, and paid ends with StopPaidWork.
	ctx, preparing, paid    context.Context
	stopPreparing, stopPaid context.CancelFunc
	// cancels has an entry for each step whose reply the loop has yet to take.
	cancels map[*stage.Step]context.CancelFunc
	// background counts the probes, searches and removals, which end with preparing.
	background sync.WaitGroup

	replies  chan *core.Reply
	returned chan string
	spared   chan core.Removal
	found    chan searchResult
}

// searchResult is what the planner has returned beside the run.
type searchResult struct {
	plan *schedule.Plan
	err  error
}

func newExecutor(ctx context.Context, caller *caller, observer Observer) *executor {
	e := &executor{
		caller:   caller,
		observer: observer,
		ctx:      ctx,
		cancels:  map[*stage.Step]context.CancelFunc{},
		replies:  make(chan *core.Reply),
		returned: make(chan string),
		spared:   make(chan core.Removal),
		found:    make(chan searchResult),
	}
	e.preparing, e.stopPreparing = context.WithCancel(ctx)
	e.paid, e.stopPaid = context.WithCancel(context.Background())
	return e
}

// close ends the probes and any search, and waits for them.
func (e *executor) close() {
	e.stopPreparing()
	e.background.Wait()
}

// contextFor returns a context for calls, which StopPaidWork ends if they are paid.
func (e *executor) contextFor(parent context.Context, paid bool) (context.Context, context.CancelFunc) {
	if paid {
		return untilEither(parent, e.paid)
	}
	return context.WithCancel(parent)
}

// The methods from here to SaveSamples are those of core.Orders.

func (e *executor) Call(call *core.Call) {
	parent := e.ctx
	if call.Prepares {
		parent = e.preparing
	}
	ctx, cancel := e.contextFor(parent, call.Paid)
	e.cancels[call.Step] = cancel
	e.beforeCall()
	go func() {
		reply := &core.Reply{Call: call, Err: call.Err}
		if reply.Err == nil && call.Delay > 0 {
			reply.Err = e.awaitRetry(ctx, call.Delay)
		}
		e.caller.make(ctx, e.paid, reply)
		reply.Cancelled = ctx.Err() != nil || errors.Is(reply.Err, errRetryCalledOff)
		e.billing.End(call.Charge, e.caller.clock.now())
		e.replies <- reply
	}()
}

func (e *executor) Cancel(s *stage.Step) { e.cancels[s]() }
func (e *executor) StopPreparing()       { e.stopPreparing() }
func (e *executor) StopPaidWork()        { e.stopPaid() }

func (e *executor) Probe(p core.Probe) {
	ctx, cancel := e.contextFor(e.preparing, p.Paid)
	e.background.Go(func() {
		defer cancel()
		if err := e.caller.awaitSite(ctx, p); err != nil {
			return
		}
		select {
		case e.returned <- p.Site:
		case <-e.preparing.Done():
		}
	})
}

func (e *executor) Notice(text string)                         { e.observer.Notice(text) }
func (e *executor) Recall(path string, seen store.Observation) { e.caller.fleet.Recall(path, seen) }
func (e *executor) SaveFile(name string, seen state.File)      { e.caller.journal.Saw(name, seen) }
func (e *executor) SaveCopy(h store.Hash, site string, held bool) {
	e.caller.journal.Copy(h, site, held)
}
func (e *executor) SaveSamples(h sample.History) { e.caller.journal.Measured(h) }

// awaitRetry waits for a retry, unless the call or all new work is called off.
func (e *executor) awaitRetry(ctx context.Context, delay time.Duration) error {
	ctx, cancel := untilEither(ctx, e.preparing)
	defer cancel()
	if err := pause.For(ctx, delay); err != nil {
		return errRetryCalledOff
	}
	return nil
}

// release frees the context of a call that has replied.
func (e *executor) release(call *core.Call) {
	e.cancels[call.Step]()
	delete(e.cancels, call.Step)
}

// search plans beside the run, and sends the result to found.
func (e *executor) search(planner Planner, at schedule.Midway) {
	e.background.Go(func() {
		plan, err := planner(e.preparing, at)
		select {
		case e.found <- searchResult{plan, err}:
		case <-e.preparing.Done():
		}
	})
}

// audit returns those of an audit's copies that are absent.
func (e *executor) audit(a core.Audit) []core.Copy {
	ctx, cancel := e.contextFor(e.ctx, a.Paid)
	defer cancel()
	return e.caller.absent(ctx, a.Copies)
}

// repair puts an output's name right, even after an interrupt.
func (e *executor) repair(r core.Repair) (store.Publication, error) {
	ctx := context.WithoutCancel(e.ctx)
	if err := e.caller.unlink(r.FileCall); err != nil {
		return store.Publication{}, err
	}
	if r.Vacate {
		setAside, err := e.caller.fleet.Vacate(ctx, r.Content, r.At, r.Last)
		return store.Publication{SetAside: setAside}, err
	}
	return e.caller.fleet.Publish(ctx, r.Content, r.At, r.Last)
}

// forgetAll lets VMs drop their records of jobs, even after an interrupt.
func (e *executor) forgetAll(jobs map[string][]string) {
	var forgetting sync.WaitGroup
	for site, names := range jobs {
		forgetting.Go(func() { e.caller.forget(context.WithoutCancel(e.ctx), site, names) })
	}
	forgetting.Wait()
}

func (e *executor) uptime(site string) spend.Uptime {
	u := e.caller.fleet.Uptime(site)
	return spend.Uptime{
		Total:       u.Total.Seconds(),
		Prepaid:     u.Prepaid.Seconds(),
		On:          u.On,
		Stopping:    u.Stopping,
		StoppingFor: u.StoppingFor.Seconds(),
		StopTakes:   u.StopTakes.Seconds(),
	}
}
