package engine

import (
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// grace is how many seconds past its planned start a task must be to count as overdue.
const grace = 0.01

// load is an amount of a site. On a function, a slot is an instance; elsewhere it is a core.
type load struct{ slots, memory float64 }

func (a load) plus(b load) load  { return load{a.slots + b.slots, a.memory + b.memory} }
func (a load) minus(b load) load { return load{a.slots - b.slots, a.memory - b.memory} }

func (a load) within(limit load) bool {
	const rounding = 1 + 1e-9
	return a.slots <= limit.slots*rounding && a.memory <= limit.memory*rounding
}

// siteQueue starts one site's tasks in planned order, within its capacity.
type siteQueue struct {
	site           *platform.Site
	capacity, used load
	instances      map[int]bool

	order []*step
	// front is the index in order of the first task that has not started.
	front int
	ready stepHeap
	// held says that an overdue task has been kept waiting for the front one, since heldSince.
	held      bool
	heldSince float64

	// unstarted leaves out the tasks that proved up to date.
	running, unstarted int
}

func newSiteQueue(site *platform.Site) *siteQueue {
	if site.Kind == platform.Function {
		return &siteQueue{site: site, instances: map[int]bool{}}
	}
	return &siteQueue{site: site, capacity: load{site.Cores, site.Memory}}
}

// reserve returns what a task holds while it runs. A function gets only as many instances as the
// plan uses, since each further one would be a cold start that the plan did not price.
func (q *siteQueue) reserve(placement schedule.Placement, task *workflow.Task) load {
	if q.site.Kind != platform.Function {
		return load{placement.Cores, task.Memory}
	}
	instance := 0
	if placement.Instance != nil {
		instance = *placement.Instance
	}
	q.instances[instance] = true
	q.capacity.slots = float64(min(len(q.instances), q.site.Concurrency))
	return load{slots: 1}
}

func (q *siteQueue) expect(s *step) {
	if s.state != pending {
		return
	}
	q.unstarted++
	if !s.scout { // nothing is held back for a scout
		q.order = append(q.order, s)
	}
}

func (q *siteQueue) push(s *step) { q.ready.add(s) }

func (q *siteQueue) next(at moment) *step {
	q.advance()
	if len(q.ready) == 0 {
		return nil
	}
	s := q.ready[0]
	if q.running > 0 && !q.used.plus(s.need).within(q.capacity) {
		return nil
	}
	if !s.scout && s != q.order[q.front] && !q.mayOvertake(s, at) {
		return nil
	}
	q.ready.take()
	q.occupy(s)
	s.state, q.unstarted = active, q.unstarted-1
	q.advance()
	return s
}

func (q *siteQueue) occupy(s *step) {
	q.used = q.used.plus(s.need)
	q.running++
}

// advance moves the front past tasks that have started, or never will.
func (q *siteQueue) advance() {
	for q.front < len(q.order) && q.order[q.front].state != pending {
		q.front++
		q.held = false
	}
}

// mayOvertake decides whether the earliest ready task may pass the front one, which is not ready.
//
// It must be overdue, which it never is while estimates hold. Then it goes at once if it leaves
// room for the front task. If not, it goes when the site has waited as long as the task should
// take, so that the delay risked is no more than the time already lost.
func (q *siteQueue) mayOvertake(s *step, at moment) bool {
	if at.reached <= s.planned.start+grace {
		return false
	}
	if q.used.plus(s.need).plus(q.order[q.front].need).within(q.capacity) {
		return true
	}
	if !q.held {
		q.held, q.heldSince = true, at.now
	}
	return at.now-q.heldSince >= s.planned.length()
}

func (q *siteQueue) release(s *step) {
	q.used = q.used.minus(s.need)
	q.running--
	if q.running == 0 {
		q.used = load{} // drops rounding errors
	}
}
