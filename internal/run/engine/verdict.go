package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// verdict is what becomes of a step after a call. The zero value leaves its work to a later plan or run.
type verdict struct {
	done bool
	// again asks for another call after a delay.
	again bool
	after time.Duration
	err   error
}

// retry is how often one kind of failure is tried again in the same place.
type retry struct {
	times int
	// first is the first delay. Each is twice the last, up to longestDelay.
	first time.Duration
}

const longestDelay = 30 * time.Second

// retryFor is the one table of retries. Only a task's own failures draw on its retries.
func retryFor(kind failure.Kind, own int) retry {
	switch kind {
	case failure.Own:
		return retry{own, 500 * time.Millisecond}
	case failure.Timeout:
		return retry{1, time.Second}
	case failure.Throttled:
		return retry{25, 250 * time.Millisecond}
	case failure.Vanished:
		return retry{3, 500 * time.Millisecond}
	case failure.Missing:
		return retry{4, 10 * time.Millisecond}
	}
	return retry{}
}

// delay is the wait before the nth retry. It is spread, so that tasks refused together do not
// come back together.
func (r retry) delay(n int) time.Duration {
	full := min(r.first<<min(n-1, 16), longestDelay)
	return full - rand.N(full/4+1)
}

// history is what has happened to one task in this run.
type history struct {
	TaskRecord
	// successes counts the times that it has been done.
	successes int
	failures  map[failure.Kind]int
	answered  *atomic.Bool
	// contested means that two attempts may be under way; alone, that it is to have a site to itself.
	contested, alone bool
	// displaced is why it had to leave its last site; it fails with that if no other will do.
	displaced error
}

// mostSuccesses stops a task whose outputs are lost as fast as it makes them.
const mostSuccesses = 4

// judgeCall decides on a step that is not a job.
func (f *follower) judgeCall(r reply) verdict {
	s := r.step
	kind := failure.KindOf(r.err)
	if r.err == nil {
		return verdict{done: true}
	}
	if r.cancelled || f.recovers(r) || s.stage != f.stage {
		return verdict{}
	}
	err := r.err
	switch s.kind {
	case moveFile:
		err = fmt.Errorf("moving %q: %w", s.file.Name, err)
	case importFile:
		err = fmt.Errorf("reading %q: %w", s.file.Name, err)
	}
	s.tries++
	if s.tries <= retryFor(kind, 0).times && !f.inputGone(r) {
		return verdict{again: true, after: retryFor(kind, 0).delay(s.tries)}
	}
	return verdict{err: err}
}

// recovers deals with a failure that only a new plan can mend, and reports whether it was one.
func (f *follower) recovers(r reply) bool {
	switch {
	case failure.KindOf(r.err) == failure.Lost:
		f.lose(cmp.Or(failure.LostSite(r.err), r.step.site), r.err)
	case errors.Is(r.err, errNowhere):
		f.upsetPlan()
	default:
		return false
	}
	return true
}

// inputGone reports whether a call failed because one of the user's own files has changed.
func (f *follower) inputGone(r reply) bool {
	gone := func(file *ledger.File) bool { return file.Producer() == workflow.None && f.ledger.Holders(file) == nil }
	for _, c := range r.absent {
		if gone(c.file) {
			return true
		}
	}
	return r.stuck != nil && gone(r.stuck.file)
}

// judgeAttempt decides on a step that stands for a job.
func (f *follower) judgeAttempt(r reply) verdict {
	s, a := r.step, r.attempt
	f.recordAttempt(r)
	switch {
	case s.kind == stopStray:
		return verdict{}
	case a != nil && a.Fate == state.Done:
		return f.accept(s, a)
	case failure.KindOf(r.err) == failure.Full:
	case r.cancelled && (a == nil || a.Fate != state.Failed), r.err == nil && a.Fate == state.Dropped, f.recovers(r), s.kind == awaitRival:
		return verdict{}
	}
	kind := failure.KindOf(r.err)
	task := f.taskOf(s)
	err := fmt.Errorf("running %q: %w", task.ID, r.err)
	if r.err == nil {
		kind = cmp.Or(a.Kind, failure.Own)
		err = failure.As(kind, &TaskError{
			ID: task.ID, Site: s.site, Attempts: f.histories[s.task].Attempts,
			Script: cmp.Or(task.Command.Shown, task.Command.Script),
			Cause:  a.Failure, Exit: a.Exit, Tail: a.Tail, Unfinished: r.result.Unfinished,
		})
	}
	v := verdict{err: err}
	if !f.ending && !r.cancelled && !f.inputGone(r) {
		v = f.remedy(r, kind, err)
	}
	if v.err != nil && s.kind == runTask {
		f.giveUp(s.task, s.site)
	}
	return v
}

// remedy decides what to do about a failed attempt.
func (f *follower) remedy(r reply, kind failure.Kind, err error) verdict {
	s := r.step
	h := &f.histories[r.step.task]
	task := f.taskOf(r.step)
	if r.adopted && kind == failure.Vanished {
		return verdict{again: true}
	}
	if kind == failure.Throttled && f.lost[s.site] != nil {
		f.upsetPlan()
		return verdict{}
	}
	if h.failures == nil {
		h.failures = map[failure.Kind]int{}
	}
	h.failures[kind]++
	n := h.failures[kind]
	policy := retryFor(kind, task.Command.Retries)
	if n <= policy.times {
		switch kind {
		case failure.Own:
			f.observer.Notice(fmt.Sprintf("%v; trying again, attempt %d of %d", err, n+1, policy.times+1))
		case failure.Throttled:
			f.once("throttled "+s.site, s.site+" is throttling calls; they will be tried again, less often")
		default:
			f.observer.Notice(fmt.Sprintf("%v; trying again", err))
		}
		return verdict{again: true, after: policy.delay(n)}
	}
	switch kind {
	case failure.Throttled:
		f.lose(s.site, err)
		return verdict{}
	case failure.Memory, failure.Overtime, failure.Unfit, failure.Vanished:
		if f.displace(s, kind, err) {
			h.failures[kind] = 0
			return verdict{}
		}
	}
	if kind == failure.Memory && f.kindOf(s.site) != platform.Function && f.stage.sites[s.site].running > 1 && !h.alone {
		// Others may have taken the memory that it needed.
		f.observer.Notice(fmt.Sprintf("%v; there is no larger site, so it will be tried with %s to itself", err, s.site))
		h.alone, h.displaced = true, err
		f.upsetPlan()
		return verdict{}
	}
	return verdict{err: err}
}

// accept takes the one answer that counts, and stops any other attempt at the task.
func (f *follower) accept(s *step, a *state.Attempt) verdict {
	h := &f.histories[s.task]
	h.State = TaskDone
	h.Site = s.site
	h.answered = nil
	h.successes++
	if h.successes == 1 {
		f.tally(s.site).done++
	}
	if f.ledger.Finish(s.task, a, f.placeOf(s.site)) || s.kind == awaitRival {
		f.upsetPlan()
	}
	if h.contested {
		for other := range f.active {
			if other != s && other.holdsCores() && other.task == s.task {
				other.cancel()
			}
		}
	}
	if h.successes > mostSuccesses {
		f.giveUp(s.task, s.site)
		return verdict{err: fmt.Errorf("task %q has run %d times, and its outputs were lost each time; check the disk of %s", a.Task, h.successes, f.placeOf(s.site))}
	}
	return verdict{done: true}
}

func (f *follower) giveUp(task int32, site string) {
	f.ledger.Tasks[task].Failed = true
	f.histories[task].State = TaskFailed
	f.tally(site).failed++
}
