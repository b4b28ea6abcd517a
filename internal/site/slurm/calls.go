package slurm

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
)

const (
	// The pause between calls of squeue doubles while nothing happens.
	shortestPoll, longestPoll = time.Second, 30 * time.Second
	// gathering lets jobs that become ready together share an allocation.
	gathering = 300 * time.Millisecond
	// retryPause follows a call that failed, and throttlePause a limit on the number of jobs.
	retryPause, throttlePause = 3 * time.Second, 15 * time.Second
	// controllerPatience is how long calls may fail before jobs that have not begun do.
	controllerPatience = 5 * time.Minute
)

// calls paces the calls to Slurm. They go one at a time, and hold up nothing else.
type calls struct {
	running sync.WaitGroup
	busy    bool

	lastPoll  time.Time
	pollPause time.Duration
	// No call is made before quietUntil. No job is submitted before throttledUntil, because of throttled.
	quietUntil, throttledUntil time.Time
	throttled                  error
	// failing is the last error, if every call since failingSince has failed.
	failing      error
	failingSince time.Time
}

func (c *calls) pollSoon() { c.pollPause = shortestPoll }

// note takes in whether the controller answered.
func (c *calls) note(err error) {
	if err != nil {
		if c.failing == nil {
			c.failingSince = time.Now()
		}
		c.quietUntil = time.Now().Add(min(max(retryPause, time.Since(c.failingSince)/2), longestPoll))
	}
	c.failing = err
}

// outage is the error of calls that have failed for too long.
func (c *calls) outage() error {
	if c.failing != nil && time.Since(c.failingSince) > controllerPatience {
		return c.failing
	}
	return nil
}

// call runs ask without the lock, and then what it returns with the lock.
func (d *dispatcher) call(ask func() (takeIn func())) {
	d.calls.busy = true
	d.calls.running.Go(func() {
		takeIn := ask()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.calls.busy = false
		takeIn()
	})
}

// callSlurm makes the most pressing call, if one is due.
func (d *dispatcher) callSlurm(ctx context.Context, unplaced []*job) {
	if err := d.calls.outage(); err != nil {
		d.refuseAll(d.waiting(), failure.As(failure.Throttled, err))
		unplaced = nil
	}
	if d.calls.busy || time.Now().Before(d.calls.quietUntil) {
		return
	}
	unwanted := slices.IndexFunc(d.allocations, func(a *allocation) bool {
		return !a.cancelled && (d.vacating || a.requeued || a.mail.Dismissed && !a.begun())
	})
	switch {
	case unwanted >= 0:
		d.cancel(ctx, d.allocations[unwanted])
	case len(d.allocations) > 0 && time.Since(d.calls.lastPoll) > d.calls.pollPause:
		d.poll(ctx)
	case len(unplaced) == 0:
	case d.sizer == nil:
		d.survey(ctx)
	case time.Now().Before(d.calls.throttledUntil):
		// With an allocation to wait for, the jobs will get their turn.
		if len(d.allocations) == 0 {
			d.refuseAll(unplaced, d.calls.throttled)
		}
	case time.Since(unplaced[0].arrived) > gathering:
		d.submit(ctx, unplaced)
	}
}

func (d *dispatcher) refuseAll(jobs []*job, err error) {
	for _, j := range jobs {
		if slices.Contains(d.jobs, j) && j.waiting() {
			d.refuse(j, noResult, err)
		}
	}
}

func (d *dispatcher) survey(ctx context.Context) {
	d.call(func() func() {
		partition, err := d.cluster.Survey(ctx)
		return func() {
			d.stir()
			if errors.Is(err, cluster.ErrUnreachable) {
				d.calls.note(err)
				return
			}
			d.calls.note(nil)
			if err != nil {
				d.refuseAll(d.waiting(), err)
				return
			}
			d.sizer = &sizer{d.settings, partition}
		}
	})
}

func (d *dispatcher) cancel(ctx context.Context, a *allocation) {
	a.dismiss()
	d.call(func() func() {
		err := d.cluster.Cancel(ctx, a.folder.Name)
		return func() {
			a.cancelled = err == nil
			d.calls.note(err)
			d.calls.pollSoon()
			d.stir()
		}
	})
}

// submit asks for one allocation, for the oldest job that the budget has room for and others with it.
func (d *dispatcher) submit(ctx context.Context, unplaced []*job) {
	needs := make([]need, len(unplaced))
	for i, j := range unplaced {
		needs[i] = j.need
	}
	left := d.budgetLeft()
	for first, j := range unplaced {
		if request, served := d.sizer.request(needs[first:], left); served != nil {
			jobs := make([]*job, len(served))
			for i, index := range served {
				jobs[i] = unplaced[first+index]
			}
			d.request(ctx, request, jobs)
			return
		}
		if first == 0 {
			d.makeRoom()
			if d.starves(j) {
				return
			}
		}
	}
}

func (d *dispatcher) request(ctx context.Context, r board.Request, jobs []*job) {
	r.Site, r.Terms, r.Made = d.settings.Site, d.terms, time.Now()
	folder := d.board.Allocation("tierwise-" + strings.ToLower(rand.Text()[:12]))
	if err := folder.Make(r); err != nil {
		d.refuseAll(jobs, err)
		return
	}
	a := &allocation{folder: folder, request: r, made: r.Made, needed: time.Now(), held: true}
	d.allocations = append(d.allocations, a)
	d.call(func() func() {
		id, err := d.cluster.Submit(ctx, cluster.Batch{
			Name: folder.Name, Dir: folder.Dir, Log: board.LogName, Cores: int(r.Cores), Memory: r.Memory, Length: r.Length,
			Command: []string{d.program, "worker", PilotRole, "--" + AllocationFlag, folder.Name, "--dir", d.dir},
		})
		return func() { d.submitted(a, id, jobs, err) }
	})
}

func (d *dispatcher) submitted(a *allocation, id string, jobs []*job, err error) {
	d.stir()
	d.calls.lastPoll = time.Now()
	d.calls.pollSoon()
	a.doubtful = errors.Is(err, cluster.ErrUnreachable)
	if a.doubtful {
		d.calls.note(err)
		return
	}
	d.calls.note(nil)
	switch {
	case err == nil:
		// Without the file, the id comes from squeue.
		a.id, _ = id, a.folder.SetID(id)
	case failure.KindOf(err) == failure.Throttled:
		d.calls.throttled, d.calls.throttledUntil = err, time.Now().Add(throttlePause)
		d.drop(a)
	default:
		d.refuseAll(jobs, err)
		d.drop(a)
	}
}

func (d *dispatcher) drop(a *allocation) {
	// A folder that stays is found again, and dropped again.
	_ = a.folder.Remove()
	d.allocations = slices.DeleteFunc(d.allocations, func(other *allocation) bool { return other == a })
}
