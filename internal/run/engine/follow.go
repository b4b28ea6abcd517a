package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/ledger"
)

// tick is how often progress is reported and overdue tasks are looked for.
const tick = 100 * time.Millisecond

// follower is the state of a run under way.
type follower struct {
	*Run
	fleet    Fleet
	journal  Journal
	observer Observer
	// name makes this run's job names differ from those of any other.
	name  string
	jobs  int
	began time.Time

	// supply is the context of all that only serves tasks yet to start.
	supply     context.Context
	stopSupply context.CancelFunc

	replies chan reply
	active  map[*step]struct{}
	// ending means that a failure lets nothing new start.
	ending bool
	// lead is the seconds by which all active steps are ahead of the plan.
	lead   float64
	pace   pace
	cached int
	hops   HopProgress

	upset
	drift
	measurer
	budgeting
	billing *billing
	vms     vmUses
	// probes are the goroutines that end with supply.
	probes sync.WaitGroup

	histories []history
	// kindStrikes counts the tasks of a kind that have proved not to fit a site.
	kindStrikes map[kindOn]int
	tallies     map[string]*tally
	// closed lists, for each VM, the jobs whose end has been committed.
	closed  map[string][]string
	told    map[string]bool
	outcome Outcome
}

// Follow runs the plan, and returns once nothing that it started is still going. After a failure
// it starts nothing new and lets running tasks end; when ctx ends, it cancels them.
func (r *Run) Follow(ctx context.Context, fleet Fleet, journal Journal, observer Observer) *Outcome {
	f := &follower{
		Run: r, fleet: fleet, journal: journal, observer: observer,
		name: strings.ToLower(rand.Text()[:10]), began: time.Now(),
		replies: make(chan reply), active: map[*step]struct{}{},
		upset:    upset{lost: map[string]error{}, doubted: map[string]bool{}, returned: make(chan string)},
		drift:    drift{proposals: make(chan proposal)},
		measurer: newMeasurer(r.stated), vms: newVMUses(r.stated),
		histories: make([]history, len(r.ledger.Tasks)), kindStrikes: map[kindOn]int{},
		tallies: map[string]*tally{}, closed: map[string][]string{}, told: map[string]bool{},
	}
	f.supply, f.stopSupply = context.WithCancel(ctx)
	defer f.stopSupply()
	f.billing = newBilling(r.stated, f.now, fleet.Uptime)
	stopGuard := f.startGuard()
	defer stopGuard()
	f.recall()
	f.enter(ctx, r.stage)

	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	observer.Progress(f.snapshot(ctx))
	for f.dispatch(ctx); len(f.active) > 0 || f.mustReplan(ctx); f.dispatch(ctx) {
		select {
		case reply := <-f.replies:
			f.hear(ctx, reply)
		case site := <-f.returned:
			f.welcome(site)
		case p := <-f.proposals:
			f.consider(p)
		case <-ticker.C:
			f.measureLead()
			f.reconsider(ctx)
			observer.Progress(f.snapshot(ctx))
		}
	}
	f.stopSupply()
	f.probes.Wait()
	stopGuard() // it may be stopping a VM
	if !f.finished() && ctx.Err() == nil && f.outcome.Failures == nil {
		f.fail(errors.New("the run stalled with work left; this is a bug in Tierwise"))
	}
	if f.outdated {
		f.ledger.Assess() // no new plan has found what the last upset put out of date
	}
	f.tidy(ctx)
	observer.Progress(f.snapshot(ctx))
	return f.conclude(ctx.Err() != nil)
}

func (f *follower) now() float64 { return time.Since(f.began).Seconds() }

func (f *follower) finished() bool {
	return f.stage.left == 0 && !f.outdated && f.outcome.Failures == nil
}

// once gives a notice unless one on the same subject has been given.
func (f *follower) once(subject, text string) {
	if !f.told[subject] {
		f.told[subject] = true
		f.observer.Notice(text)
	}
}

// recall tells the fleet of the files that the ledger has seen on the device.
func (f *follower) recall() {
	for _, file := range f.ledger.Files {
		if file.Seen.Hash != "" {
			f.fleet.Recall(f.pathOf(file), file.Seen.Observation)
			f.save(file)
		}
	}
}

func (f *follower) save(file *ledger.File) {
	if file.Unsaved() {
		f.journal.Saw(file.Name, file.Seen)
	}
}

func (f *follower) fail(err error) {
	if text := "failure " + err.Error(); !f.told[text] {
		f.told[text] = true
		f.outcome.Failures = append(f.outcome.Failures, err)
	}
	if !f.KeepGoing && !isUnpaid(err) || failure.KindOf(err) == failure.Full {
		f.stop()
	}
}

func (f *follower) stop() {
	f.ending = true
	f.stopSupply()
}

// enter makes a stage the present one.
func (f *follower) enter(ctx context.Context, next *stage) {
	f.stage = next
	f.lead = 0
	f.hops.Total = f.hops.Done
	f.deferred = nil // the new stage has steps of its own for them
	for s := range f.active {
		if s.holdsCores() || s.kind == stopStray {
			continue
		}
		// A hop that is still of use goes on, and the new stage's will find the file there.
		s.stage, s.queue = nil, nil
		if s.kind == moveFile && !next.covered[fileAt{s.file, s.site}] {
			s.cancel()
		}
	}
	f.cached = 0
	for i := range f.histories {
		if f.histories[i].State == "" && f.ledger.Tasks[i].Status == ledger.UpToDate {
			f.cached++
		}
	}
	var ready []*step
	for _, s := range next.steps {
		if s.kind == moveFile {
			f.hops.Total++
		} else if s.kind == runTask && s.state == pending && f.histories[s.task].alone {
			s.need = next.sites[s.site].capacity
			s.need.memory = f.taskOf(s).Memory
		}
		if s.kind == runTask && f.histories[s.task].Attempts == 0 {
			f.histories[s.task].Site = s.site // a later plan leaves it out if it waits for a failed task
		}
		if _, running := f.active[s]; s.state == active && !running {
			f.start(ctx, s)
		} else if s.state == pending && s.unmet == 0 {
			ready = append(ready, s)
		}
	}
	f.settleOpenAttempts(ctx)
	for _, s := range ready {
		f.ready(s)
	}
}

// ready queues a step that waits for nothing more, unless it has turned out to be needless.
func (f *follower) ready(s *step) {
	if s.state != pending {
		return
	}
	l := f.ledger
	switch {
	case s.kind == runTask && !f.outdated && l.Spare(s.task):
		f.stage.sites[s.site].unstarted--
		if f.histories[s.task].State == "" {
			f.cached++
		}
		for _, output := range f.graph.Outputs(s.task) {
			f.stage.spared[l.Files[output]] = true
		}
	case s.kind == moveFile && f.stage.spared[s.file] && !f.homeward(s):
		f.hops.Total = f.hops.Total - 1
		f.stage.owed = f.stage.owed - s.owed
	case s.kind == publishFile && (s.file.Published() || f.stage.spared[s.file] && !l.Wanted(s.file)):
	default:
		s.queue.push(s)
		return
	}
	f.succeed(s)
}

// homeward reports whether a hop brings a wanted file to the device.
func (f *follower) homeward(s *step) bool {
	return s.site == f.ledger.Device && f.ledger.Wanted(s.file)
}

func (f *follower) succeed(s *step) {
	s.state = succeeded
	if s.stage == f.stage {
		f.stage.left--
		s.establish(f.ready)
	}
}

func (f *follower) dispatch(ctx context.Context) {
	f.hearCut()
	f.releaseIdle(ctx) // before planning, which takes time
	defer f.releaseIdle(ctx)
	if f.proposed != nil {
		f.takeUp(ctx)
	}
	if f.mustReplan(ctx) && f.mayReplan() {
		f.replan(ctx)
	}
	if ctx.Err() != nil || f.mustReplan(ctx) {
		return
	}
	f.callDeferred(ctx)
	now := f.now()
	at := moment{now: now, reached: now + f.lead}
	for _, q := range f.stage.queues {
		if f.proposed != nil && q == f.stage.publishes {
			continue // the proposal waits for a moment with none under way
		}
		// Even after a failure, what succeeded and is on the device gets its real name.
		for !f.ending && !f.outdated || f.ending && q == f.stage.publishes {
			s := q.next(at)
			if s == nil {
				break
			}
			f.start(ctx, s)
		}
	}
}

func (f *follower) start(ctx context.Context, s *step) {
	s.state = active
	f.stage.owed -= s.owed
	f.call(ctx, s, 0)
}

func (f *follower) retire(s *step) {
	delete(f.active, s)
	if s.queue != nil {
		s.queue.release(s)
	}
}

// measureLead lets tasks fall overdue in a run that has got far ahead of its plan.
func (f *follower) measureLead() {
	lead := f.stage.ends
	for s := range f.active {
		if s.stage == f.stage {
			lead = min(lead, s.planned.start-s.actual.start)
		}
	}
	f.lead = max(0, lead)
}

// hear takes in how a call ended, and ends its step unless that is to be tried again.
func (f *follower) hear(ctx context.Context, r reply) {
	failpoint.Step("heard a reply")
	s := r.step
	s.cancel()
	s.actual.finish = r.took.finish
	f.recordFiles(r)
	var v verdict
	switch s.kind {
	case runTask, awaitRival, stopStray:
		v = f.judgeAttempt(r)
	case readListing:
		v = f.judgeListing(s)
	case releaseSite:
		f.vms[s.site].released(f.now(), r.err)
		v.done = true // closing the fleet reports a stop that never succeeds
	default:
		v = f.judgeCall(r)
	}
	f.settle(s)
	if v.again && !f.isCut(s) && ctx.Err() == nil && (!f.ending || s.kind == publishFile) {
		f.call(ctx, s, v.after) // it keeps its cores and its place in the order
		return
	}
	f.retire(s)
	switch {
	case v.done:
		f.succeed(s)
	case v.err != nil:
		s.state = failed
		s.strand()
		f.fail(v.err)
	default:
		s.state = abandoned
	}
}

// running lists the steps of the jobs that are under way, in planned order.
func (f *follower) running() (steps []*step) {
	for s := range f.active {
		if s.holdsCores() {
			steps = append(steps, s)
		}
	}
	slices.SortFunc(steps, func(a, b *step) int { return a.rank - b.rank })
	return steps
}
