package engine

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/run/engine/core"
	"github.com/tierwise/tierwise/internal/run/engine/stage"
	"github.com/tierwise/tierwise/internal/run/ledger"
)

// loop feeds the core with events, and does for it the slow work that the run has to wait for.
type loop struct {
	ctx      context.Context
	clock    clock
	core     *core.Core
	executor *executor
	watchdog *watchdog
	ledger   *ledger.Ledger
	planner  Planner
	observer Observer
}

// run is the main loop. See the package comment.
func (l *loop) run() {
	l.watchdog.start()
	defer l.watchdog.stop() // last, since it may be halting a VM
	defer l.executor.close()
	ticker := time.NewTicker(duration(stage.Tick))
	defer ticker.Stop()

	l.core.Start(l.now())
	l.showProgress()
	for {
		l.core.StopIdleVMs(l.now()) // before planning, which takes time
		l.core.Replanner.TakeUp(l.now())
		if l.core.Replanner.Due(l.now()) {
			l.replan()
			continue
		}
		l.core.Dispatch(l.now())
		if !l.core.Busy() {
			return
		}

		select {
		case reply := <-l.executor.replies:
			failpoint.Step("heard a reply")
			l.executor.release(reply.Call)
			l.core.Replied(reply, l.now())
		case site := <-l.executor.returned:
			l.core.SiteReturned(site, l.now())
		case plan := <-l.executor.found:
			l.core.Replanner.Found(plan, l.now())
		case <-ticker.C:
			l.core.Tick()
			l.searchIfStale()
			l.showProgress()
		}
	}
}

// replan replaces a plan that cannot be followed. The calls under way go on meanwhile.
func (l *loop) replan() {
	replanner := l.core.Replanner
	audit := replanner.Begin()
	replanner.Audited(l.executor.audit(audit))

	before := l.ledger.Graph
	err := l.ledger.Grow(l.ctx)
	l.passOnInterrupt()
	replanner.Grown(before, err)

	request := replanner.Request(l.now())
	if request == nil {
		return
	}
	plan, err := l.planner(l.ctx, *request)
	replanner.Planned(plan, err, l.now())
}

// searchIfStale looks for a better plan beside the run, if the core wants one.
func (l *loop) searchIfStale() {
	request := l.core.Replanner.Search(l.now())
	if request != nil {
		l.executor.search(l.planner, *request)
	}
}

func (l *loop) showProgress() { l.observer.Progress(l.core.Snapshot(l.now())) }

// finish puts the folder in order, lets VMs drop their records, and returns what the run did.
func (l *loop) finish() *Outcome {
	l.passOnInterrupt()
	for _, repair := range l.core.Finish() {
		done, err := l.executor.repair(repair)
		l.core.Repaired(repair, done, err)
	}
	l.executor.forgetAll(l.core.EndedJobs())
	l.showProgress()

	outcome := l.core.Outcome(l.now())
	billing, clock := l.core.Billing(), l.clock
	outcome.Bill = func() float64 { return billing.Spent(clock.now()) }
	return outcome
}

// now brings the core up to the present for its next event: it passes on any interrupt, and returns the time.
// An interrupt cancels calls, and the core must know of it before it hears their replies.
func (l *loop) now() float64 {
	l.passOnInterrupt()
	return l.clock.now()
}

func (l *loop) passOnInterrupt() {
	if l.ctx.Err() != nil {
		l.core.Interrupt()
	}
}

func newLoop(ctx context.Context, r *Run, fleet Fleet, journal Journal, observer Observer) *loop {
	clock := clock{began: time.Now()}
	ledger := r.setup.Problem.Ledger
	executor := newExecutor(ctx, &caller{fleet: fleet, journal: journal, clock: clock, device: ledger.Device}, observer)
	decider := core.New(r.setup, core.World{
		Orders: executor,
		Uptime: executor.uptime,
		Name:   strings.ToLower(rand.Text()[:10]),
		Began:  clock.began,
	})
	watchdog := &watchdog{fleet: fleet, clock: clock, stopPaidWork: executor.StopPaidWork}
	if r.Limits.Budget != nil {
		watchdog.watch(decider.Guard(), r.setup.Stated)
	}
	executor.billing = decider.Billing()
	executor.beforeCall = watchdog.updateCutoff
	return &loop{
		ctx:      ctx,
		clock:    clock,
		core:     decider,
		executor: executor,
		watchdog: watchdog,
		ledger:   ledger,
		planner:  r.Planner,
		observer: observer,
	}
}
