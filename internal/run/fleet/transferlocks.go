package fleet

import (
	"context"
	"sync"

	"github.com/tierwise/tierwise/internal/store"
)

// transfer is some content on its way to a site.
type transfer struct {
	site string
	ref  store.Ref
}

// transferLocks lets one move at a time attempt each transfer. Those that waited then find the content
// there, or try for themselves if the first failed or was cancelled.
type transferLocks struct {
	mu    sync.Mutex
	taken map[transfer]chan struct{}
}

func (t *transferLocks) lock(ctx context.Context, key transfer) (release func(), err error) {
	for {
		released, locked := t.tryLock(key)
		if locked {
			return func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				delete(t.taken, key)
				close(released)
			}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *transferLocks) tryLock(key transfer) (released chan struct{}, locked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	released, taken := t.taken[key]
	if taken {
		return released, false
	}
	if t.taken == nil {
		t.taken = map[transfer]chan struct{}{}
	}
	released = make(chan struct{})
	t.taken[key] = released
	return released, true
}
