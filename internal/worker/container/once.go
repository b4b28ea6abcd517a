package container

import (
	"context"
	"sync"
)

// once does a piece of work one time for all callers, like sync.Once. Unlike that, it keeps only a success:
// a failure goes to the callers who were waiting, and the next caller tries again.
type once[T any] struct {
	mu      sync.Mutex
	current *flight[T]
}

// flight is one try at the work, which is in progress until done is closed.
type flight[T any] struct {
	done  chan struct{}
	value T
	err   error
	// abandoned means that its caller's context ended, which says nothing to the others.
	abandoned bool
}

// get runs work, which must end with ctx, unless another caller has done or is doing so.
func (o *once[T]) get(ctx context.Context, work func() (T, error)) (none T, _ error) {
	for ctx.Err() == nil {
		f, isFirst := o.join()
		if isFirst {
			f.value, f.err = work()
			f.abandoned = ctx.Err() != nil
			if f.abandoned || f.err != nil {
				o.forget()
			}
			close(f.done)
		}
		select {
		case <-f.done:
			if !f.abandoned {
				return f.value, f.err
			}
		case <-ctx.Done():
		}
	}
	return none, context.Cause(ctx)
}

func (o *once[T]) join() (_ *flight[T], first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first = o.current == nil
	if first {
		o.current = &flight[T]{done: make(chan struct{})}
	}
	return o.current, first
}

func (o *once[T]) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.current = nil
}
