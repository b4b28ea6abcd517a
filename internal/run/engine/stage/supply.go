package stage

import (
	"container/list"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// roundingSlack keeps a sum of fractions within the capacity that it equals.
const roundingSlack = 1 + 1e-9

// supply is a named resource of one site, or of the whole platform. It is no queue: the queue of a task's site
// asks it whether the task may start.
//
// It holds a task back only for the sake of one that is running or has a lower rank. So the first unfinished
// step still starts once nothing is active, however many sites and supplies are joined.
type supply struct {
	capacity, used float64
	holders        int

	// waiting has the claims of the steps that have not started, by rank. Others are dropped when they are met.
	waiting list.List
	// heldFor is the first of those steps, if an overdue one has been kept waiting for it since heldSince.
	heldFor   *Step
	heldSince float64
}

// claim is what a job holds of a supply while it runs.
type claim struct {
	step   *Step
	supply *supply
	amount float64
}

// supplyName has no site for a supply of the platform.
type supplyName struct{ site, resource string }

// supplies are those that a stage's jobs have claims on.
type supplies map[supplyName]*supply

// assign gives a job its claims.
func (all supplies) assign(s *Step, task *workflow.Task, p *platform.Platform) {
	s.claims = nil
	site := p.Site(s.Site)
	for _, r := range task.Resources {
		name := supplyName{resource: r.Name}
		capacity := p.Offers(r.Name)
		// A call has the resources of its instance to itself.
		if capacity == 0 && !site.RunsCalls() {
			name.site = s.Site
			capacity = site.Offers(r.Name)
		}
		if r.Amount == 0 || capacity == 0 {
			continue
		}
		if all[name] == nil {
			all[name] = &supply{capacity: capacity}
		}
		s.claims = append(s.claims, claim{step: s, supply: all[name], amount: r.Amount})
	}
}

// holdSupplies counts a job that is under way already.
func (st *Stage) holdSupplies(s *Step, work *Workload) {
	st.supplies.assign(s, work.Task(s.Task), work.Platform)
	s.holdClaims()
}

func (s *Step) holdClaims() {
	for _, c := range s.claims {
		c.supply.used += c.amount
		c.supply.holders++
	}
}

func (s *Step) releaseClaims() {
	for _, c := range s.claims {
		c.supply.used -= c.amount
		c.supply.holders--
		if c.supply.holders == 0 {
			c.supply.used = 0 // drops rounding errors
		}
	}
}

func (s *Step) claimsLike(other *Step) bool {
	return slices.EqualFunc(s.claims, other.claims, func(a, b claim) bool { return a.supply == b.supply })
}

// tryClaims decides whether a ready task may take all that it claims. One that is urgent need not be overdue to
// pass others.
func (s *Step) tryClaims(at moment, urgent bool) bool {
	for _, c := range s.claims {
		granted := !at.straysRun && c.supply.try(c, at, urgent)
		if !granted {
			return false
		}
	}
	return true
}

func (u *supply) hasRoom(amount float64) bool { return u.used+amount <= u.capacity*roundingSlack }

func (u *supply) canGive(c claim) bool { return u.holders == 0 || u.hasRoom(c.amount) }

// try serves claims in planned order. A task passes earlier ones at once if it leaves room for them all, and
// otherwise by the rule of siteQueue.tryOvertake.
func (u *supply) try(c claim, at moment, urgent bool) bool {
	if !u.canGive(c) {
		return false
	}
	first, roomForAll := u.claimsBefore(c)
	switch {
	case first.step == nil || roomForAll:
		return true
	case first.step.unmet == 0 && !u.canGive(first):
		// Small claims would otherwise keep a large one waiting to the end.
		return false
	case urgent:
		return true
	case !c.step.overdue(at):
		return false
	case u.hasRoom(c.amount + first.amount):
		return true
	}
	if u.heldFor != first.step {
		u.heldFor, u.heldSince = first.step, at.now
	}
	return at.now-u.heldSince >= c.step.Planned.Length()
}

// claimsBefore returns the first waiting claim of a lower rank than c, if any, and whether all those fit beside c.
func (u *supply) claimsBefore(c claim) (first claim, roomForAll bool) {
	total := c.amount
	for next := u.waiting.Front(); next != nil; {
		element, earlier := next, next.Value.(claim)
		next = next.Next()
		if earlier.step.rank >= c.step.rank {
			break
		}
		if earlier.step.state != pending {
			u.waiting.Remove(element)
			continue
		}
		if first.step == nil {
			first = earlier
		}
		total += earlier.amount
		if !u.hasRoom(total) {
			return first, false
		}
	}
	return first, true
}
