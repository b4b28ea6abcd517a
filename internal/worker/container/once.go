package container

import (
	"context"
	"sync"
)

// once does a piece of work for all who need it. A success is kept. A failure goes to those who
// were waiting, and the next to come tries again.
type once[T any] struct {
	mu      sync.Mutex
	current *effort[T]
}

type effort[T any] struct {
	done  chan struct{}
	value T
	err   error
	// abandoned means that its caller's context ended, which says nothing to the others.
	abandoned bool
}

// get runs work, which must end with ctx, unless another caller has done or is doing so.
func (o *once[T]) get(ctx context.Context, work func() (T, error)) (none T, _ error) {
	for ctx.Err() == nil {
		e, ours := o.join()
		if ours {
			e.value, e.err = work()
			e.abandoned = ctx.Err() != nil
			if e.abandoned || e.err != nil {
				o.forget()
			}
			close(e.done)
		}
		select {
		case <-e.done:
			if !e.abandoned {
				return e.value, e.err
			}
		case <-ctx.Done():
		}
	}
	return none, context.Cause(ctx)
}

func (o *once[T]) join() (_ *effort[T], first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first = o.current == nil
	if first {
		o.current = &effort[T]{done: make(chan struct{})}
	}
	return o.current, first
}

func (o *once[T]) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current = nil
}
