// Package once does slow work one time for all the tasks that need it.
package once

import (
	"context"
	"sync"
	"time"
)

// Value is the result of work that is done one time for all callers, as with sync.OnceValues. Unlike that, it
// keeps only a success for good: a failure goes to the callers who were waiting, and a later caller tries again.
type Value[T any] struct {
	// KeepFailure is how long a failure also goes to the callers who come after it.
	KeepFailure time.Duration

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

// Get runs work, which must end with ctx, unless another caller has done or is doing so.
func (v *Value[T]) Get(ctx context.Context, work func() (T, error)) (none T, _ error) {
	for ctx.Err() == nil {
		f, isFirst := v.join()
		if isFirst {
			f.value, f.err = work()
			f.abandoned = ctx.Err() != nil
			v.land(f)
			if f.abandoned && f.err != nil {
				// The error may say that some process could not be stopped.
				return none, f.err
			}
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

func (v *Value[T]) join() (_ *flight[T], first bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	first = v.current == nil
	if first {
		v.current = &flight[T]{done: make(chan struct{})}
	}
	return v.current, first
}

// land hands the end of a try to those who wait for it.
func (v *Value[T]) land(f *flight[T]) {
	switch {
	case f.abandoned, f.err != nil && v.KeepFailure == 0:
		v.Forget()
	case f.err != nil:
		time.AfterFunc(v.KeepFailure, v.Forget)
	}
	close(f.done)
}

// Forget has the next caller do the work again.
func (v *Value[T]) Forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.current = nil
}

// Map has a Value for every key.
type Map[K comparable, T any] struct {
	// KeepFailure is that of each Value.
	KeepFailure time.Duration

	mu     sync.Mutex
	values map[K]*Value[T]
}

// At returns the Value for a key.
func (m *Map[K, T]) At(key K) *Value[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[K]*Value[T]{}
	}
	if m.values[key] == nil {
		m.values[key] = &Value[T]{KeepFailure: m.KeepFailure}
	}
	return m.values[key]
}
