package function

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/pause"
)

// Cloud Run sends KILL 10 s after TERM. Calls get finishGrace to end by themselves, and then
// stopGrace for their tasks to be stopped and their records sent.
const finishGrace, stopGrace = 5 * time.Second, 4 * time.Second

// signalLag is how much later than a task the server may hear of a signal that was sent to both.
const signalLag = 250 * time.Millisecond

var (
	errDraining = failure.As(failure.Throttled, errors.New("this instance of the function is shutting down"))
	errShutDown = failure.As(failure.Vanished, errors.New("the function's instance was shut down during the call"))
)

// drain counts the calls in progress, so that a shutdown can wait for them.
type drain struct {
	// asked ends when the shutdown begins, and cut when the calls' time is up.
	asked, cut context.Context
	cutOff     context.CancelFunc

	mu    sync.Mutex
	calls sync.WaitGroup
}

func newDrain(asked context.Context) *drain {
	d := &drain{asked: asked}
	d.cut, d.cutOff = context.WithCancel(context.Background())
	return d
}

// enter admits a call, which must call leave once it has been answered.
func (d *drain) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.asked.Err() != nil {
		return nil, nil, errDraining
	}
	d.calls.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(d.cut, func() { cancel(errShutDown) })
	return ctx, func() {
		detach()
		cancel(nil)
		d.calls.Done()
	}, nil
}

// wait, called once asked has ended, returns when the calls have been answered or both graces are over.
func (d *drain) wait() {
	// A call that is entering has been counted once the lock is had.
	d.mu.Lock()
	idle := make(chan struct{})
	d.mu.Unlock()
	go func() {
		d.calls.Wait()
		close(idle)
	}()
	defer time.AfterFunc(finishGrace, d.cutOff).Stop()
	select {
	case <-idle:
	case <-time.After(finishGrace + stopGrace):
	}
}

// blameShutdown takes a task that failed during a shutdown to have vanished, since a host may signal
// every process of the service.
func (d *drain) blameShutdown(record Record) Record {
	result := record.Result
	if result == nil || result.Kind != failure.Own && result.Kind != failure.Memory {
		return record
	}
	const interrupted, terminated = 128 + 2, 128 + 15
	if result.Exit == interrupted || result.Exit == terminated {
		_ = pause.For(d.asked, signalLag) // the next line looks at how it ended
	}
	if d.asked.Err() != nil {
		return Failed(record.Job, errShutDown)
	}
	return record
}
