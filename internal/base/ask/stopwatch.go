package ask

import (
	"context"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// Stopwatch adds up the time that something has waited for a person, so that limits and measurements can leave it
// out. It is safe for concurrent use, and a nil one counts nothing.
type Stopwatch struct {
	mu    sync.Mutex
	waits int
	since time.Time
	past  time.Duration
}

// Start begins a wait. Waits that overlap count once.
func (s *Stopwatch) Start() (stop func()) {
	if s == nil {
		return func() {}
	}
	s.change(+1)
	return func() { s.change(-1) }
}

func (s *Stopwatch) change(waits int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.past = s.totalAt(now)
	s.since = now
	s.waits += waits
}

// Total includes a wait that is under way.
func (s *Stopwatch) Total() time.Duration {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totalAt(time.Now())
}

func (s *Stopwatch) totalAt(now time.Time) time.Duration {
	if s.waits == 0 {
		return s.past
	}
	return s.past + now.Sub(s.since)
}

// WithTimeout is context.WithTimeout for a limit that stands still while waited grows.
func WithTimeout(
	ctx context.Context, limit time.Duration, waited func() time.Duration,
) (context.Context, context.CancelFunc) {
	const shortestSleep = 50 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	began, before := time.Now(), waited()
	go func() {
		for left := limit; left > 0; left = limit - time.Since(began) + waited() - before {
			if pause.For(ctx, max(left, shortestSleep)) != nil {
				return
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
