package slurm

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
	"github.com/tierwise/tierwise/internal/worker"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestPacerChoosesTheMostPressingCall(t *testing.T) {
	earlier := noon.Add(-time.Minute)
	later := noon.Add(time.Minute)
	justPolled := pacer{lastPoll: noon, pollPause: shortestPoll}
	throttled := pacer{lastPoll: noon, pollPause: shortestPoll, throttledUntil: later}
	waiting := demand{surveyed: true, unplacedSince: earlier}
	beside := demand{surveyed: true, unplacedSince: earlier, anyAllocation: true}
	for name, c := range map[string]struct {
		pacer  pacer
		demand demand
		want   action
	}{
		"one call at a time":        {pacer{busy: true}, waiting, doNothing},
		"a pause after a failure":   {pacer{quietUntil: later}, waiting, doNothing},
		"cancel before poll":        {pacer{}, demand{anyAllocation: true, anyToCancel: true}, doCancel},
		"poll before submit":        {pacer{}, beside, doPoll},
		"submit between polls":      {justPolled, beside, doSubmit},
		"survey before submit":      {pacer{}, demand{unplacedSince: earlier}, doSurvey},
		"time for more to arrive":   {pacer{}, demand{surveyed: true, unplacedSince: noon}, doNothing},
		"throttled with allocation": {throttled, beside, doNothing},
		"throttled without":         {throttled, waiting, doRefuse},
	} {
		got := c.pacer.next(noon, c.demand)
		if got != c.want {
			t.Errorf("%s: got action %d, want %d", name, got, c.want)
		}
	}
}

func TestOutageNeedsUnbrokenFailures(t *testing.T) {
	var p pacer
	late := noon.Add(controllerPatience + time.Second)
	p.note(noon, cluster.ErrUnreachable)
	if p.outage(noon.Add(time.Minute)) != nil || p.outage(late) == nil {
		t.Error("the outage does not begin when the patience ends")
	}
	p.note(late, nil)
	p.note(late, cluster.ErrUnreachable)
	if p.outage(late) != nil {
		t.Error("an answer did not begin the count afresh")
	}
}

func TestInterpret(t *testing.T) {
	pending := allocation{made: noon}
	begun := allocation{made: noon, id: "7", status: &shareddir.Status{}}
	stuck := begun
	stuck.completing = noon.Add(-time.Hour)
	in := func(state cluster.State) cluster.Job { return cluster.Job{ID: "7", State: state} }
	for name, c := range map[string]struct {
		allocation allocation
		report     cluster.Job
		want       finding
	}{
		"on its way":        {pending, cluster.Job{}, foundNothing},
		"sbatch unanswered": {allocation{made: noon, unconfirmed: true}, cluster.Job{}, foundNeverSubmitted},
		"begun meanwhile":   {begun, cluster.Job{}, foundNothing},
		"forgotten":         {begun, in(cluster.Unknown), foundEnded},
		"completing":        {begun, in(cluster.Completing), foundCompleting},
		"stuck completing":  {stuck, in(cluster.Completing), foundEnded},
		"requeued":          {begun, cluster.Job{ID: "7", State: cluster.Pending, Restarts: 1}, foundRequeued},
		"hopeless":          {pending, cluster.Job{State: cluster.Pending, Reason: "PartitionConfig"}, foundHopeless},
		"pending":           {pending, in(cluster.Pending), foundPending},
	} {
		got := interpret(&c.allocation, c.report, noon)
		if got != c.want {
			t.Errorf("%s: got finding %d, want %d", name, got, c.want)
		}
	}
}

func TestJudgeLoss(t *testing.T) {
	usual := requestFor(1, gib)
	longest := longestFor(1, gib, time.Hour)
	for name, c := range map[string]struct {
		request shareddir.Request
		state   cluster.State
		fresh   bool
		kind    failure.Kind
		next    minimum
	}{
		"cancelled":       {usual, cluster.Cancelled, true, failure.Vanished, minimum{}},
		"out of memory":   {usual, cluster.OutOfMemory, true, failure.Memory, minimum{memory: growth * gib}},
		"began late":      {longest, cluster.Timeout, false, failure.Vanished, minimum{time: time.Hour}},
		"needs longer":    {usual, cluster.Timeout, true, failure.Vanished, minimum{time: growth * time.Hour}},
		"none are longer": {longest, cluster.Timeout, true, failure.Overtime, minimum{}},
	} {
		got := judgeLoss("job", shareddir.Claim{Fresh: c.fresh}, c.request, c.state, "")
		if cmp.Or(got.result.Kind, failure.KindOf(got.err)) != c.kind || got.next != c.next {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestLaterJobsPassAWideOneOnlyForAWhile(t *testing.T) {
	for waited, passes := range map[time.Duration]bool{0: true, 2 * overtakingLimit: false} {
		pending := &allocation{request: requestFor(2, 8*gib), needed: time.Now()}
		wide := &job{spec: &worker.Job{Cores: 4}, arrived: time.Now().Add(-waited)}
		narrow := &job{spec: &worker.Job{Cores: 1}, arrived: time.Now()}
		p := placer{
			jobs:        &jobList{all: []*job{wide, narrow}},
			allocations: &allocationList{all: []*allocation{pending}},
			sizer:       &sizer{settings{Cores: 4}, mixed},
		}
		unplaced := p.place()
		if !slices.Contains(unplaced, wide) || (narrow.awaits == pending) != passes {
			t.Errorf("after %v, %d jobs are unplaced, and the narrow one awaits %v", waited, len(unplaced),
				narrow.awaits)
		}
	}
}
