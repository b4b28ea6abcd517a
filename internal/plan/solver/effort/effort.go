// Package effort measures how long a solver may go on: in units of work, so that a plan repeats
// whatever the load and the cores, or by the clock when the user sets a time limit.
package effort

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// PerSecond is about the work that one core does in a second.
const PerSecond = 100_000_000

// Budget is an amount of effort. It follows the clock or counts work; either way it runs out when
// its context ends.
type Budget struct {
	ctx         context.Context
	work        int64
	from, until time.Time
}

// New returns a budget of work, or of the time to ctx's deadline if it has one.
func New(ctx context.Context, work int64) Budget {
	until, _ := ctx.Deadline()
	return Budget{ctx: ctx, work: work, from: time.Now(), until: until}
}

// Counted returns a budget of work even if ctx has a deadline.
func Counted(ctx context.Context, work int64) Budget { return Budget{ctx: ctx, work: work} }

// Context returns one that ends with a timed budget.
func (b Budget) Context(parent context.Context) (context.Context, context.CancelFunc) {
	if b.Timed() {
		return context.WithDeadline(parent, b.until)
	}
	return context.WithCancel(parent)
}

// Timed reports whether the budget follows the clock.
func (b Budget) Timed() bool { return !b.until.IsZero() }

// Work is the budget's work or, for a timed one, about what all cores can do in what is left of it.
func (b Budget) Work() int64 {
	if b.Timed() {
		return int64(max(0, min(time.Until(b.until).Seconds(), 1e6)) * PerSecond * float64(runtime.GOMAXPROCS(0)))
	}
	return b.work
}

// Used is the share of the budget that is gone after the given work; 1 or more means all.
func (b Budget) Used(work int64) float64 {
	switch {
	case b.ctx.Err() != nil:
		return 1
	case !b.Timed():
		return float64(work+1) / float64(b.work+1)
	case !b.until.After(b.from):
		return 1
	}
	return float64(time.Since(b.from)) / float64(b.until.Sub(b.from))
}

// Expired reports whether the context has ended or, for a timed budget, its time has passed.
func (b Budget) Expired() bool { return b.ctx.Err() != nil || b.Timed() && b.Used(0) >= 1 }

// Take splits off a share of what is left of the budget, to be spent next.
func (b *Budget) Take(share float64) Budget {
	part := *b
	part.work = int64(float64(b.work) * share)
	b.work -= part.work
	if b.Timed() {
		part.from = time.Now()
		part.until = part.from.Add(time.Duration(float64(b.until.Sub(part.from)) * share))
	}
	return part
}

// ShareOfTime ends after one of some equal parts of the time to ctx's deadline, if it has one.
func ShareOfTime(ctx context.Context, parts int) (context.Context, context.CancelFunc) {
	if until, timed := ctx.Deadline(); timed {
		return context.WithTimeout(ctx, time.Until(until)/time.Duration(parts))
	}
	return context.WithCancel(ctx)
}

// Width is how many jobs to run side by side where n are wanted. A timed budget rounds that up to
// use every core; a counted one must not depend on them.
func (b Budget) Width(n int) int {
	if !b.Timed() {
		return n
	}
	cores := runtime.GOMAXPROCS(0)
	return (n + cores - 1) / cores * cores
}

// Share runs n jobs on all cores, each with an equal part of the budget.
func (b Budget) Share(n int, job func(i int, part Budget)) {
	cores := min(n, runtime.GOMAXPROCS(0))
	waves := (n + cores - 1) / cores
	Each(n, func(i int) {
		rest := b
		if b.Timed() {
			job(i, rest.Take(1/float64(waves-i/cores)))
		} else {
			job(i, rest.Take(1/float64(n)))
		}
	})
}

// Each runs n jobs on all cores, in order of their index, and waits for them.
func Each(n int, job func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				job(i)
			}
		})
	}
	workers.Wait()
}
