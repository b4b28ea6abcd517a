package fleet

import (
	"context"
	"sync"

	"github.com/tierwise/tierwise/internal/store"
)

// arrival is some content on its way to a site.
type arrival struct {
	site string
	ref  store.Ref
}

// turns lets one move at a time attempt each arrival. Those that waited then find the content
// there, or try for themselves if the first failed or was cancelled.
type turns struct {
	mu    sync.Mutex
	taken map[arrival]chan struct{}
}

func (t *turns) take(ctx context.Context, a arrival) (release func(), err error) {
	for {
		over, mine := t.try(a)
		if mine {
			return func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				delete(t.taken, a)
				close(over)
			}, nil
		}
		select {
		case <-over:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *turns) try(a arrival) (over chan struct{}, mine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if over, ok := t.taken[a]; ok {
		return over, false
	}
	if t.taken == nil {
		t.taken = map[arrival]chan struct{}{}
	}
	over = make(chan struct{})
	t.taken[a] = over
	return over, true
}
