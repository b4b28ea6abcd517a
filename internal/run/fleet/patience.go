package fleet

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tierwise/tierwise/internal/base/ask"
	"github.com/tierwise/tierwise/internal/base/pause"
)

const (
	defaultPatience = 2 * time.Minute
	// firstPatience is for a site that has never answered, which is more likely mistyped than away.
	firstPatience = 10 * time.Second
	// sleepGap is a jump of the clock by which we know that this process has been asleep.
	sleepGap = 10 * time.Second

	// The pause between tries doubles. With its jitter it is 50 to 100 ms at first, and at most 5 s.
	shortestPause = 75 * time.Millisecond
	longestPause  = 3750 * time.Millisecond
	pauseJitter   = 1.0 / 3
)

// silence is how long a link may say nothing before it counts as broken.
func (c *Config) silence() time.Duration {
	return min(max(c.Patience/6, 2*time.Second), 20*time.Second)
}

// patience paces the tries to reach a site, and says when to give up.
type patience struct {
	limit  time.Duration
	pauses backoff.ExponentialBackOff
	stop   context.CancelFunc
	// waited is time that does not count.
	waited *ask.Stopwatch

	mu sync.Mutex
	// These are times on the wall, since the monotonic clock of some systems stands still in sleep.
	began, lastSeen time.Time
	// waitedBefore is the reading of waited when the count began.
	waitedBefore time.Duration
}

// newPatience starts counting. The caller must call end.
func newPatience(limit time.Duration, waited *ask.Stopwatch) *patience {
	ctx, stop := context.WithCancel(context.Background())
	now := time.Now().Round(0)
	p := &patience{limit: limit, stop: stop, waited: waited, began: now, lastSeen: now, waitedBefore: waited.Total()}
	p.pauses = backoff.ExponentialBackOff{
		InitialInterval: shortestPause, MaxInterval: longestPause, Multiplier: 2, RandomizationFactor: pauseJitter,
	}
	go func() {
		for pause.For(ctx, time.Second) == nil {
			p.left(time.Now())
		}
	}()
	return p
}

// end stops the count, if there is one.
func (p *patience) end() {
	if p != nil {
		p.stop()
	}
}

// left must be called often. A laptop that has just woken needs time to find its network, so after
// a gap the count begins again.
func (p *patience) left(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now = now.Round(0)
	if now.Sub(p.lastSeen).Abs() > sleepGap {
		p.began = now
		p.waitedBefore = p.waited.Total()
	}
	p.lastSeen = now
	return p.limit - now.Sub(p.began) + p.waited.Total() - p.waitedBefore
}

// pause waits before the next try. If there is to be none, it returns the error to give up with.
func (p *patience) pause(ctx context.Context, site string, cause error) error {
	left := p.left(time.Now())
	if left > 0 {
		_ = pause.For(ctx, min(p.pauses.NextBackOff(), left)) // the cause is returned below
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if left <= 0 {
		return lostSite(site, fmt.Errorf("site %q was out of reach for %v: %w", site, p.limit, cause))
	}
	return nil
}
