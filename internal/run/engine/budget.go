package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/platform"
)

// budgetMode is how far a run has gone to keep to its budget.
type budgetMode uint8

const (
	spending budgetMode = iota
	// fetching runs start no task on a site that charges for it, but may fetch files from one.
	fetching
	// freeOnly runs have nothing more to do with any site that charges, and make its files again.
	freeOnly
)

// budgeting is what the run's loop knows of its budget.
type budgeting struct {
	guard  *guard
	cutoff *cutoff
	mode   budgetMode
	// tripped is set from refusing a step until the next plan, and trippedAt is the number of
	// attempts that had then ended, plus one.
	tripped   bool
	trippedAt int
	// deferred are the steps that have their turn, and wait for room in the budget.
	deferred []deferral
}

type deferral struct {
	step  *step
	until time.Time
}

// BudgetError says that work is left which the budget cannot pay for.
type BudgetError struct{ Budget float64 }

func (e *BudgetError) Error() string {
	return fmt.Sprintf("the rest would pass the budget of %s, and cannot run on a free site.\n"+
		"Finished work is kept: run again, with a new budget, to go on", units.Money(e.Budget))
}

// OnlyUnpaid reports whether the budget is all that kept a run from its end.
func (o *Outcome) OnlyUnpaid() bool {
	return len(o.Failures) == 1 && isUnpaid(o.Failures[0])
}

func isUnpaid(err error) bool {
	_, unpaid := errors.AsType[*BudgetError](err)
	return unpaid
}

// startGuard sets the guard going, if there is a budget, until stop is called.
func (f *follower) startGuard() (stop func()) {
	first := f.stage
	inPlan := func(site string) bool { return first.work[site] != nil }
	f.guard = newGuard(f.billing, f.Limits.Caps().Cost, first.cost, inPlan)
	f.cutoff = &cutoff{guard: f.guard, fleet: f.fleet}
	if f.Limits.Budget == nil {
		return func() {}
	}
	for site := range f.vms {
		if chargesForTasks(f.stated.Site(site)) {
			f.cutoff.vms = append(f.cutoff.vms, site)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	// The loop tries a failed stop again, and closing the fleet reports it.
	halt := func(site string) { _ = f.fleet.Halt(context.Background(), site) }
	var guarding sync.WaitGroup
	guarding.Go(func() { f.guard.watch(ctx, halt) })
	guarding.Go(func() { f.cutoff.track(ctx) })
	return func() {
		cancel()
		guarding.Wait()
	}
}

func chargesForTasks(s *platform.Site) bool {
	return s.Price != platform.Price{PerGBOut: s.Price.PerGBOut}
}

// charges reports whether a remote site has any price.
func (f *follower) charges(site string) bool {
	s := f.platform.Site(site)
	return s != nil && s.Kind != platform.Device && s.Price != platform.Price{}
}

// tooCostly reports whether the budget has ended all use of a site.
func (f *follower) tooCostly(site string) bool { return f.mode == freeOnly && f.charges(site) }

// isCut reports whether the guard has cancelled a step's call.
func (f *follower) isCut(s *step) bool {
	return f.guard.paid.Err() != nil && slices.ContainsFunc(s.charge.sites, f.charges)
}

// admit makes a step's call after a delay, if the budget allows, and reports false if it must wait.
func (f *follower) admit(ctx context.Context, s *step, delay time.Duration) bool {
	moves, err := f.movesFor(s)
	s.actual.start, s.charge = f.now(), f.chargeFor(s, moves, delay)
	switch f.admission(s) {
	case deferred:
		return false
	case refused:
		f.retire(s)
		s.state = abandoned
		f.trip()
		return true
	case admitted:
		f.billing.begin(s.charge)
		f.cutoff.update()
	case calledOff:
		f.guard.cut()
	}
	f.active[s] = struct{}{}
	f.vms.enter(s.charge.sites)
	f.launch(ctx, s, delay, moves, err)
	return true
}

func (f *follower) admission(s *step) admission {
	if f.Limits.Budget == nil {
		return admitted
	}
	if s.earlier != nil {
		return f.guard.admitRunning(s.charge)
	}
	owed := 0.0
	if f.mode == spending && s.kind == runTask { // its outputs are of no use unless they can be fetched
		owed = f.stage.owed
	}
	return f.guard.admit(s.charge, owed)
}

// call makes a step's call after a delay, or once the budget has room for it.
func (f *follower) call(ctx context.Context, s *step, delay time.Duration) {
	if !f.admit(ctx, s, delay) {
		delete(f.active, s)
		f.deferred = append(f.deferred, deferral{s, time.Now().Add(delay)})
	}
}

func (f *follower) callDeferred(ctx context.Context) {
	for len(f.deferred) > 0 && !f.ending && !f.outdated {
		first := f.deferred[0]
		if !f.admit(ctx, first.step, max(0, time.Until(first.until))) {
			return
		}
		f.deferred = f.deferred[1:]
	}
}

// trip has the rest planned within what is left, or if that has just been tried, with less paid work.
func (f *follower) trip() {
	ended := len(f.outcome.Placements) + 1
	f.upsetNow()
	if f.mode > spending || f.trippedAt == ended {
		f.tighten()
	}
	f.tripped, f.trippedAt = true, ended
}

func (f *follower) tighten() {
	if f.mode == freeOnly {
		f.fail(&BudgetError{*f.Limits.Budget})
		f.stop()
		return
	}
	f.mode++
	f.ledger.Closed = []string{}
	for _, site := range f.platform.Sites {
		if chargesForTasks(&site) || f.tooCostly(site.Name) {
			f.ledger.Closed = append(f.ledger.Closed, site.Name)
		}
	}
	f.once("budget", "the budget is nearly spent, so no more paid work starts; the rest goes to free sites where it can")
	if f.mode == freeOnly {
		f.guard.cut()
	}
}

// hearCut takes in that the guard has stopped paid work, and reports whether that is news.
func (f *follower) hearCut() bool {
	if f.mode == freeOnly || f.guard.paid.Err() == nil {
		return false
	}
	f.observer.Notice("stopping the paid work that is under way, as it would pass the budget")
	f.mode = fetching
	f.tighten()
	f.upsetNow()
	return true
}
