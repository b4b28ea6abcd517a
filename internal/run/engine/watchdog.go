package engine

import (
	"context"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/run/engine/spend"
	"github.com/tierwise/tierwise/platform"
)

// farthestCutoff is some thirty years in seconds, which a time.Duration can still hold.
const farthestCutoff = 1e9

var watchInterval = duration(spend.WatchInterval)

// watchdog holds the budget from a goroutine of its own, since the loop may be planning or held up. It also
// keeps the fleet told of a cutoff: when paid VMs must stop if this process has been killed.
type watchdog struct {
	fleet        Fleet
	clock        clock
	stopPaidWork func()

	// guard is nil without a budget, and the watchdog then does nothing.
	guard *spend.Guard
	// paidVMs are those that have a stop command and charge for tasks.
	paidVMs []string

	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	cutoff time.Time
}

// watch gives the watchdog a budget to hold. Call it before start.
func (w *watchdog) watch(guard *spend.Guard, p *platform.Platform) {
	w.guard = guard
	for i := range p.Sites {
		if site := &p.Sites[i]; site.Stop != "" && spend.ChargesForTasks(site) {
			w.paidVMs = append(w.paidVMs, site.Name)
		}
	}
}

func (w *watchdog) start() {
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	if w.guard != nil {
		w.running.Go(func() { w.stopInTime(ctx) })
	}
	if w.paidVMs != nil {
		w.running.Go(func() { w.trackCutoff(ctx) })
	}
}

// stop returns once any VM that the watchdog is halting has stopped.
func (w *watchdog) stop() {
	w.cancel()
	w.running.Wait()
}

// stopInTime stops paid work when only the reserve for that is left, and then halts the rented VMs.
func (w *watchdog) stopInTime(ctx context.Context) {
	if err := poll(ctx, watchInterval, func() bool { return w.guard.MustStopPaidWork(w.clock.now()) }); err != nil {
		return
	}
	w.guard.MarkPaidWorkStopped() // first, so that the core knows why the calls have been cancelled
	w.stopPaidWork()
	stoppedAt := w.clock.now()
	for _, site := range w.guard.StoppableVMs() {
		w.running.Go(func() { w.haltInTime(ctx, site, stoppedAt) })
	}
}

func (w *watchdog) haltInTime(ctx context.Context, site string, stoppedAt float64) {
	mustHalt := func() bool { return w.guard.MustHalt(site, w.clock.now()-stoppedAt) }
	if err := poll(ctx, watchInterval, mustHalt); err != nil {
		return
	}
	// The loop tries a failed stop again, and closing the fleet reports it.
	_ = w.fleet.Halt(context.Background(), site)
}

func (w *watchdog) trackCutoff(ctx context.Context) {
	for {
		if err := pause.For(ctx, watchInterval); err != nil {
			return
		}
		w.updateCutoff()
	}
}

// updateCutoff tells the fleet when the money will run out at the present rate, if that has changed.
func (w *watchdog) updateCutoff() {
	if w.paidVMs == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	seconds, spending := w.guard.SecondsLeft(w.clock.now())
	if !spending {
		return
	}
	cutoff := time.Now().Add(duration(min(seconds, farthestCutoff)))
	if cutoff.Sub(w.cutoff).Abs() <= watchInterval {
		return
	}
	w.cutoff = cutoff
	for _, site := range w.paidVMs {
		w.fleet.SetCutoff(site, cutoff)
	}
}
