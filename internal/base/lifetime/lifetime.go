// Package lifetime ties calls to the life of the thing that they use, so that closing it stops them
// and waits for them.
package lifetime

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is the cause given to calls that come after Close, or are cut short by it.
var ErrClosed = errors.New("shutting down")

// Scope is a set of calls in progress.
type Scope struct {
	life  context.Context
	end   context.CancelFunc
	mu    sync.Mutex
	calls sync.WaitGroup
}

// New returns an open scope.
func New() *Scope {
	life, end := context.WithCancel(context.Background())
	return &Scope{life: life, end: end}
}

// Enter begins a call. Its context ends with ctx or at Close, and it must call leave when done.
func (s *Scope) Enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, nil, ErrClosed
	}
	s.calls.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(s.life, func() { cancel(ErrClosed) })
	return ctx, func() {
		detach()
		cancel(nil)
		s.calls.Done()
	}, nil
}

// Close cancels every call and waits until all have left.
func (s *Scope) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.calls.Wait()
}
