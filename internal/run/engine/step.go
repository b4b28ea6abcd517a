package engine

import (
	"container/heap"
	"context"
	"math"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
)

type stepKind uint8

const (
	startSite stepKind = iota
	importFile
	moveFile
	runTask
	publishFile
	// awaitRival waits for an earlier attempt at a task that has been started again elsewhere.
	awaitRival
	// stopStray cancels an attempt whose result is no longer of use.
	stopStray
	// releaseSite lets a VM be turned off.
	releaseSite
	// readListing sees whether a table or folder gives the tasks that were planned for.
	readListing
)

type stepState uint8

const (
	pending stepState = iota
	active
	succeeded
	failed
	abandoned // cut short, or left to a later plan
)

// The planned times of steps that the plan does not list: those that planned work waits for, and
// those that nothing waits for.
var (
	beforePlan = span{-1, -1}
	afterPlan  = span{math.MaxFloat64, math.MaxFloat64}
)

// span is a stretch of time, in seconds from the start of the run.
type span struct{ start, finish float64 }

func (s span) length() float64 { return s.finish - s.start }

// step is one call to the fleet.
type step struct {
	kind    stepKind
	planned span
	// rank is the step's place in one order of all steps that respects every dependency.
	rank int
	// stage is nil for a step that no present plan counts on, and queue for one that waits for no turn.
	stage *stage
	queue queue
	// unmet counts the facts that the step still waits for; gives are those that its success makes true.
	unmet int
	gives []*fact

	// site is where the step happens, or where a hop ends.
	site string
	from string
	file *ledger.File

	task  int32
	cores float64
	need  load
	// earlier is an attempt from before this step, which it is to adopt or stop.
	earlier *state.Attempt
	// tries counts a hop's failures.
	tries int
	// bytes is the size that a hop is planned for, and owed what it is planned to cost.
	bytes, owed float64
	// A scout goes ahead of the plan's order. cold is as in sample.Task.
	scout, cold bool
	// charge is that of its latest call, and price adds up what that call has proved to cost.
	charge *charge
	price  float64
	// grace is the seconds that its job has between TERM and KILL.
	grace float64

	state stepState
	// actual is the span of its latest attempt, with any wait before a retry.
	actual span
	cancel context.CancelFunc
}

// inPlan reports whether the plan lists the step.
func (s *step) inPlan() bool { return s.planned != beforePlan && s.planned != afterPlan }

// fact is something that steps wait for: a site is up, a task has ended, a file is at a place.
type fact struct {
	holds   bool
	waiters []*step
}

func (s *step) await(f *fact) {
	if !f.holds {
		s.unmet++
		f.waiters = append(f.waiters, s)
	}
}

// establish makes the step's facts true, and passes on each step that then waits for nothing.
func (s *step) establish(ready func(*step)) {
	for _, f := range s.gives {
		if f.holds {
			continue
		}
		f.holds = true
		for _, waiter := range f.waiters {
			waiter.unmet--
			if waiter.unmet == 0 {
				ready(waiter)
			}
		}
	}
}

// strand abandons all that waits, however indirectly, for a step that has failed.
func (s *step) strand() {
	for _, f := range s.gives {
		for _, waiter := range f.waiters {
			if !f.holds && waiter.state == pending {
				waiter.state = abandoned
				waiter.strand()
			}
		}
	}
}

// holdsCores reports whether the step stands for a job on its site.
func (s *step) holdsCores() bool { return s.kind == runTask || s.kind == awaitRival }

// touches reports whether the step is planned to use a site.
func (s *step) touches(site string) bool { return s.site == site || s.from == site }

// stepHeap yields steps by rank.
type stepHeap []*step

func (h stepHeap) Len() int           { return len(h) }
func (h stepHeap) Less(i, j int) bool { return h[i].rank < h[j].rank }
func (h stepHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *stepHeap) Push(s any)        { *h = append(*h, s.(*step)) }

func (h *stepHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h *stepHeap) add(s *step) { heap.Push(h, s) }
func (h *stepHeap) take() *step { return heap.Pop(h).(*step) }
