package slurm

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/worker"
)

var noResult = worker.Result{Exit: -1}

// job is one whose end the dispatcher is waiting for.
type job struct {
	name string
	// spec and task are set for a job that was submitted here.
	spec    *worker.Job
	task    string
	need    need
	arrived time.Time

	// awaits is the pending allocation that has room for it, and offeredTo the one that has its offer.
	awaits, offeredTo *allocation
	// claim is nil until it is known to have begun.
	claim *board.Claim

	// ended closes when result and err are set.
	ended  chan struct{}
	result worker.Result
	err    error
}

// waiting reports whether the job is in no pilot's hands.
func (j *job) waiting() bool { return j.claim == nil && j.offeredTo == nil }

func (j *job) wait(ctx context.Context) (worker.Result, error) {
	select {
	case <-ctx.Done():
		return noResult, ctx.Err()
	case <-j.ended:
		return j.result, j.err
	}
}

func vanished(name, why string) error {
	return failure.As(failure.Vanished, fmt.Errorf("job %s %s", name, why))
}

func (d *dispatcher) find(name string) *job {
	if i := slices.IndexFunc(d.jobs, func(j *job) bool { return j.name == name }); i >= 0 {
		return d.jobs[i]
	}
	return nil
}

// follow returns the job of this name, which it adds if need be.
func (d *dispatcher) follow(name string) *job {
	d.stir()
	j := d.find(name)
	if j == nil {
		j = &job{name: name, arrived: time.Now(), ended: make(chan struct{})}
		d.jobs = append(d.jobs, j)
	}
	return j
}

// waiting returns the jobs that are in no pilot's hands.
func (d *dispatcher) waiting() []*job {
	return slices.DeleteFunc(slices.Clone(d.jobs), func(j *job) bool { return !j.waiting() })
}

func (d *dispatcher) end(j *job, result worker.Result, err error) {
	i := slices.Index(d.jobs, j)
	if i < 0 {
		return
	}
	d.jobs = slices.Delete(d.jobs, i, i+1)
	d.lastNews = time.Now()
	j.result, j.err = result, err
	close(j.ended)
}

// learn takes in who has a job's name.
func (d *dispatcher) learn(j *job, claim board.Claim) {
	j.claim = &claim
	if claim.Barred() {
		d.end(j, noResult, vanished(j.name, "was cancelled, given up or never begun"))
	}
}

// refuse ends a waiting job, unless another dispatcher has had it begun.
func (d *dispatcher) refuse(j *job, result worker.Result, err error) {
	if claim, unbarred := d.board.Bar(j.name); unbarred == nil && !claim.Barred() {
		d.learn(j, claim)
		return
	}
	d.end(j, result, err)
}

// Submit implements vm.Jobs.
func (d *dispatcher) Submit(spec worker.Job) (vm.Wait, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	claim, err := d.board.ClaimOn(spec.Name)
	if err != nil {
		return nil, err
	}
	j := d.follow(spec.Name)
	if j.spec == nil {
		j.spec, j.task = &spec, taskOf(&spec)
	}
	if claim != nil {
		d.learn(j, *claim)
	}
	return j.wait, nil
}

// bar keeps a job from beginning, and follows it if it has begun.
func (d *dispatcher) bar(name string) (*job, error) {
	claim, err := d.board.Bar(name)
	if err != nil {
		return nil, err
	}
	j := d.follow(name)
	d.learn(j, claim)
	return j, nil
}

// Adopt implements vm.Jobs.
func (d *dispatcher) Adopt(ctx context.Context, name string) (_ worker.Result, err error) {
	d.mu.Lock()
	j := d.find(name)
	if j == nil {
		j, err = d.bar(name)
	}
	d.mu.Unlock()
	if err != nil {
		return noResult, err
	}
	return j.wait(ctx)
}

// Cancel implements vm.Jobs.
func (d *dispatcher) Cancel(ctx context.Context, name string) error {
	j, err := d.stop(name)
	if err != nil {
		return err
	}
	if _, err := j.wait(ctx); ctx.Err() != nil || failure.KindOf(err) == failure.Unstopped {
		return err
	}
	return d.board.Forget(name)
}

func (d *dispatcher) stop(name string) (*job, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if j := d.find(name); j != nil && j.waiting() {
		// This works on a full disk too.
		d.refuse(j, noResult, vanished(name, "was cancelled"))
		if j.claim == nil {
			return j, nil
		}
	}
	j, err := d.bar(name)
	if err != nil || j.claim.Barred() {
		return j, err
	}
	return j, d.board.Allocation(j.claim.Allocation).Stop(name)
}

// Forget implements vm.Jobs.
func (d *dispatcher) Forget(name string) error { return d.board.Forget(name) }

// Log implements vm.Jobs.
func (d *dispatcher) Log(name string) (io.ReadCloser, error) { return d.runner.Log(name) }
