package function

import (
	"context"
	"errors"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// State is what one instance of a function knows of a job that it was asked to stop.
type State string

const (
	// Ended means that the job came here, and that nothing of it runs any more.
	Ended State = "ended"
	// Unknown means that the job has not come here lately. It may run on another instance.
	Unknown State = "unknown"
	// Unstopped means that some process of the job outlasted KILL.
	Unstopped State = "unstopped"
)

// StopReply answers a request to stop a job.
type StopReply struct {
	Job   string `json:"job"`
	State State  `json:"state"`
	// Cause is set with Unstopped.
	Cause string `json:"cause,omitempty"`
}

// remembered is how many jobs' replies are kept. They are asked for within seconds.
const remembered = 4096

var errStopped = failure.As(failure.Vanished, errors.New("the function was asked to stop the job"))

// jobs is what an instance knows of its jobs, by name. The zero value is ready to use.
type jobs struct {
	mu      sync.Mutex
	running map[string]*runningJob
	// When recent is full it becomes older, and what older held is forgotten.
	recent, older map[string]StopReply
}

type runningJob struct {
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// begin admits a job, after any other of the same name. Its context ends if it is stopped, and
// finish must be told how it went.
func (j *jobs) begin(ctx context.Context, name string) (_ context.Context, finish func(error), _ error) {
	if err := j.lockWhenIdle(ctx, name, func(*runningJob) {}); err != nil {
		return nil, nil, err
	}
	defer j.mu.Unlock()
	if reply, _ := j.recall(name); reply.State == Unknown {
		// The request to stop it came first.
		j.remember(StopReply{Job: name, State: Ended})
		return nil, nil, errStopped
	}
	ctx, cancel := context.WithCancelCause(ctx)
	job := &runningJob{cancel: cancel, ended: make(chan struct{})}
	if j.running == nil {
		j.running = map[string]*runningJob{}
	}
	j.running[name] = job
	return ctx, func(err error) {
		reply := StopReply{Job: name, State: Ended}
		if failure.KindOf(err) == failure.Unstopped {
			reply.State = Unstopped
			reply.Cause = err.Error()
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.remember(reply)
		delete(j.running, name)
		cancel(nil)
		close(job.ended)
	}, nil
}

// stop stops a job and waits for it. One that has yet to arrive will be refused.
func (j *jobs) stop(ctx context.Context, name string) (StopReply, error) {
	if err := j.lockWhenIdle(ctx, name, func(job *runningJob) { job.cancel(errStopped) }); err != nil {
		return StopReply{}, err
	}
	defer j.mu.Unlock()
	reply, known := j.recall(name)
	if !known {
		reply = StopReply{Job: name, State: Unknown}
		j.remember(reply)
	}
	return reply, nil
}

// lockWhenIdle takes the lock at a moment when no job of that name runs. It calls onWait on each
// that it must wait for.
func (j *jobs) lockWhenIdle(ctx context.Context, name string, onWait func(*runningJob)) error {
	for {
		j.mu.Lock()
		job := j.running[name]
		if job == nil {
			return nil
		}
		j.mu.Unlock()
		onWait(job)
		select {
		case <-job.ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (j *jobs) recall(name string) (StopReply, bool) {
	reply, known := j.recent[name]
	if !known {
		reply, known = j.older[name]
	}
	return reply, known
}

func (j *jobs) remember(reply StopReply) {
	if j.recent == nil || len(j.recent) == remembered {
		j.recent, j.older = map[string]StopReply{}, j.recent
	}
	j.recent[reply.Job] = reply
}
