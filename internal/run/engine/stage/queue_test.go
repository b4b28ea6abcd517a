package stage

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// expectStarts takes all that a queue gives out at some time, and compares their ranks.
func expectStarts(t *testing.T, q queue, now float64, want ...int) {
	t.Helper()
	at := moment{now: now, reached: now}
	var got []int
	for s := q.next(at); s != nil; s = q.next(at) {
		s.state = active
		s.Began = now
		got = append(got, s.rank)
	}
	if !slices.Equal(got, want) {
		t.Errorf("at %g s the steps %v start, want %v", now, got, want)
	}
}

// announce ranks steps in the order given, and tells a queue of them.
func announce(q queue, steps ...*Step) []*Step {
	for rank, s := range steps {
		s.rank = rank
		q.expect(s)
	}
	return steps
}

func task(cores, memory, start, finish float64) *Step {
	return &Step{Kind: RunTask, Planned: Span{start, finish}, need: platform.Resources{Cores: cores, Memory: memory}}
}

func hop(bytes, start, finish float64) *Step {
	file := &ledger.File{Content: &store.Content{Ref: store.Ref{Size: int64(bytes)}}}
	return &Step{Kind: MoveFile, Planned: Span{start, finish}, bytes: bytes, File: file}
}

func vmQueue(cores, memory float64) *siteQueue {
	return newSiteQueue(&platform.Site{Kind: platform.VM, Cores: cores, Memory: memory})
}

func TestASiteStartsTasksInOrderWithinItsCoresAndMemory(t *testing.T) {
	q := vmQueue(2, 10)
	steps := announce(q, task(1, 6, 0, 5), task(1, 6, 5, 9), task(1, 1, 5, 9), task(1, 1, 9, 10))
	for _, s := range steps {
		q.push(s)
	}
	expectStarts(t, q, 0, 0)
	q.release(steps[0])
	expectStarts(t, q, 5, 1, 2)
	q.release(steps[2])
	expectStarts(t, q, 9, 3)
}

func TestAnOverdueTaskOvertakesAtOnceOnlyIfItLeavesRoom(t *testing.T) {
	roomy := vmQueue(2, 10)
	roomy.push(announce(roomy, task(1, 0, 0, 5), task(1, 0, 5, 8))[1])
	expectStarts(t, roomy, 5)
	expectStarts(t, roomy, 6, 1)

	tight := vmQueue(1, 10)
	tight.push(announce(tight, task(1, 0, 0, 5), task(1, 0, 5, 8))[1])
	expectStarts(t, tight, 6)
	expectStarts(t, tight, 8.9)
	expectStarts(t, tight, 9, 1) // the site has now waited as long as the task should take
}

func TestAFunctionGetsOnlyTheInstancesOfItsPlan(t *testing.T) {
	q := newSiteQueue(&platform.Site{Kind: platform.Function, Concurrency: 100})
	for i, s := range announce(q, task(0, 0, 0, 1), task(0, 0, 0, 1), task(0, 0, 1, 2)) {
		s.need = q.reserve(schedule.Placement{Instance: new(i % 2)}, &workflow.Task{Memory: 1e9})
		q.push(s)
	}
	expectStarts(t, q, 0, 0, 1)
}

func TestLargeHopsTakeTurnsAndSmallOnesGoBesideThem(t *testing.T) {
	l := newTransferQueue(0)
	steps := announce(l, hop(1e9, 0, 10), hop(1e9, 10, 20), hop(100, 20, 20))
	l.fitToPlan()
	for _, s := range steps {
		l.push(s)
	}
	expectStarts(t, l, 0, 2, 0)
	expectStarts(t, l, 15)
	l.release(steps[0])
	expectStarts(t, l, 15, 1)
}

func TestALargeHopWaitsAQuarterOfItsLengthForAnEarlierOne(t *testing.T) {
	l := newTransferQueue(0)
	steps := announce(l, hop(1e9, 0, 10), hop(1e9, 10, 30))
	l.fitToPlan()
	l.push(steps[1])
	expectStarts(t, l, 0)
	expectStarts(t, l, 4.9)
	expectStarts(t, l, 5, 1)
}

// claiming has tasks claim amounts of one supply.
func claiming(u *supply, amount float64, s *Step) *Step {
	s.claims = []claim{{step: s, supply: u, amount: amount}}
	return s
}

func TestATaskThatWaitsForASupplyLeavesTheCoresToOthers(t *testing.T) {
	q, gpus := vmQueue(3, 10), &supply{capacity: 1}
	steps := announce(q, claiming(gpus, 1, task(1, 0, 0, 1)), claiming(gpus, 1, task(1, 0, 1, 2)), task(1, 0, 1, 2))
	for _, s := range steps {
		q.push(s)
	}
	expectStarts(t, q, 0, 0)
	expectStarts(t, q, 1.5, 2)
	steps[0].releaseClaims()
	expectStarts(t, q, 2, 1)
}

func TestSmallClaimsOnAnotherSiteDoNotStarveALargeOne(t *testing.T) {
	here, there, licences := vmQueue(4, 10), vmQueue(4, 10), &supply{capacity: 2}
	first, large := claiming(licences, 1, task(1, 0, 0, 1)), claiming(licences, 2, task(1, 0, 1, 2))
	small := claiming(licences, 1, task(1, 0, 2, 3))
	for _, s := range announce(here, first, large) {
		here.push(s)
	}
	small.rank = 2
	there.expect(small)
	there.push(small)
	expectStarts(t, here, 0, 0)
	expectStarts(t, there, 10)
	expectStarts(t, there, 100)
	first.releaseClaims()
	expectStarts(t, here, 100, 1)
	large.releaseClaims()
	expectStarts(t, there, 101, 2)
}
