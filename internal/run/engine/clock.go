package engine

import (
	"context"
	"time"
)

// clock tells the time as the core counts it: in seconds from the start of the run.
type clock struct{ began time.Time }

func (c clock) now() float64 { return time.Since(c.began).Seconds() }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// poll looks at every interval until a condition holds, and returns an error if ctx ends first.
func poll(ctx context.Context, interval time.Duration, holds func() bool) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for !holds() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// untilEither returns a context that ends when ctx or other does.
func untilEither(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if other.Err() != nil {
		cancel() // at once, and not a moment later as AfterFunc would
	}
	detach := context.AfterFunc(other, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}
