// Package lifetime tracks the calls that are using a resource, so that closing the resource cancels them
// and waits for them.
package lifetime

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is the cause given to calls that come after Close, or are cut short by it.
var ErrClosed = errors.New("shutting down")

// Scope is the set of calls that are using one resource.
type Scope struct {
	open      context.Context
	cancelAll context.CancelFunc
	mu        sync.Mutex
	calls     sync.WaitGroup
}

// New returns an open scope.
func New() *Scope {
	open, cancelAll := context.WithCancel(context.Background())
	return &Scope{open: open, cancelAll: cancelAll}
}

// Enter begins a call. Its context ends with ctx or at Close, and it must call leave when done.
func (s *Scope) Enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return nil, nil, ErrClosed
	}
	s.calls.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(s.open, func() { cancel(ErrClosed) })
	return ctx, func() {
		detach()
		cancel(nil)
		s.calls.Done()
	}, nil
}

// Close cancels every call and waits until all have left.
func (s *Scope) Close() {
	s.mu.Lock()
	s.cancelAll()
	s.mu.Unlock()
	s.calls.Wait()
}
