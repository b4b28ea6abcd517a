package engine

import (
	"errors"
	"fmt"

	"github.com/tierwise/tierwise/internal/units"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// thrift is how far a run has gone to keep to its budget.
type thrift uint8

const (
	spending thrift = iota
	// fetching runs start no task on a site that charges for it, but may fetch files from one.
	fetching
	// shunning runs have nothing more to do with any site that charges, and make its files again.
	shunning
)

// cutAhead is the seconds before the budget runs out at which running work is stopped.
const cutAhead = 0.5

// guard keeps a run within its budget.
type guard struct {
	thrift thrift
	// tripped is set from refusing a step until the next plan, and trippedAt is the number of
	// attempts that had then ended, plus one.
	tripped   bool
	trippedAt int
}

// BudgetError says that work is left which the budget cannot pay for.
type BudgetError struct{ Budget float64 }

func (e *BudgetError) Error() string {
	return fmt.Sprintf("the rest would pass the budget of %s, and cannot run on a free site.\nFinished work is kept: run again, with a new budget, to go on", units.Money(e.Budget))
}

// OnlyUnpaid reports whether the budget is all that kept a run from its end.
func (o *Outcome) OnlyUnpaid() bool {
	return len(o.Failures) == 1 && isUnpaid(o.Failures[0])
}

func isUnpaid(err error) bool {
	_, unpaid := errors.AsType[*BudgetError](err)
	return unpaid
}

func chargesForTasks(s *platform.Site) bool {
	return s.Price != platform.Price{PerGBOut: s.Price.PerGBOut}
}

func (f *follower) shuns(site string) bool {
	s := f.platform.Site(site)
	return f.thrift == shunning && s != nil && s.Kind != platform.Device && s.Price != platform.Price{}
}

// affords reports whether a step that has just become active can be paid for, beside those under way.
func (f *follower) affords(s *step) bool {
	if f.Limits.Budget == nil || s.windsDown() || s.earlier != nil {
		return true
	}
	now := f.now()
	end := func(s *step) float64 {
		switch {
		case s.kind == startSite && !f.timed[s.site]:
			return max(now, s.actual.start+f.platform.Site(s.site).Boot)
		case !s.inPlan():
			return now
		case s.kind == runTask && f.taskOf(s).Trust().Basis == workflow.Guessed:
			return now + cutAhead // only trying it will tell
		}
		return max(now, max(s.actual.start, f.stage.begins)+s.planned.length())
	}
	if f.priceOf(s, end(s)-now) == 0 && f.rentOf(s.site)+f.rentOf(s.from) == 0 {
		return true
	}
	cost := f.costIf(end)
	if f.thrift == spending && s.kind == runTask { // its outputs are of no use unless they can be fetched
		cost += f.stage.owed
	}
	return cost <= *f.Limits.Budget*(1+1e-9)
}

// trip has the rest planned within what is left, or if that has just been tried, more thriftily.
func (f *follower) trip() {
	ended := len(f.outcome.Placements) + 1
	if f.upsetNow(); f.thrift > spending || f.trippedAt == ended {
		f.tighten()
	}
	f.tripped, f.trippedAt = true, ended
}

func (f *follower) tighten() {
	if f.thrift == shunning {
		f.fail(&BudgetError{*f.Limits.Budget})
		f.stop()
		return
	}
	f.thrift++
	f.ledger.Closed = []string{}
	for _, site := range f.platform.Sites {
		if chargesForTasks(&site) || f.shuns(site.Name) {
			f.ledger.Closed = append(f.ledger.Closed, site.Name)
		}
	}
	f.once("budget", "the budget is nearly spent, so no more paid work starts; the rest goes to free sites where it can")
	for s := range f.active {
		if !s.windsDown() && (f.shuns(s.site) || f.shuns(s.from) || s.holdsCores() && f.shuns(f.placeOf(s.site))) {
			s.cut = true
			s.cancel()
		}
	}
}

// watchSpending stops paid work that has overrun, just before the budget is gone.
func (f *follower) watchSpending() {
	if f.Limits.Budget == nil || f.thrift == shunning {
		return
	}
	now := f.now()
	soon := f.costAt(now + cutAhead)
	if soon <= *f.Limits.Budget || soon == f.costAt(now) || f.endsInTime(now) {
		return
	}
	f.observer.Notice("stopping the paid work that is under way, as it would pass the budget")
	f.thrift = fetching
	f.tighten()
	f.upsetNow()
}

// endsInTime reports whether the budget lasts for the next moment, if work ends as it is planned to.
func (f *follower) endsInTime(now float64) bool {
	return *f.Limits.Budget*(1+1e-9) >= f.costIf(func(s *step) float64 {
		if due := max(s.actual.start, f.stage.begins) + s.planned.length(); s.inPlan() && due >= now {
			return min(due, now+cutAhead)
		}
		return now + cutAhead
	})
}
