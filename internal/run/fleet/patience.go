package fleet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

const (
	defaultPatience = 2 * time.Minute
	// firstPatience is for a site that has never answered, which is more likely mistyped than away.
	firstPatience = 10 * time.Second
	// sleepGap is a jump of the clock by which we know that this process has been asleep.
	sleepGap = 10 * time.Second

	shortestPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// silence is how long a link may say nothing before it counts as broken.
func (c *Config) silence() time.Duration {
	return min(max(c.Patience/6, 2*time.Second), 20*time.Second)
}

// patience paces the tries to reach a site, and says when to give up.
type patience struct {
	limit time.Duration
	pause time.Duration
	stop  context.CancelFunc

	mu sync.Mutex
	// These are times on the wall, since the monotonic clock of some systems stands still in sleep.
	began, lastSeen time.Time
}

// newPatience starts counting. The caller must call end.
func newPatience(limit time.Duration) *patience {
	ctx, stop := context.WithCancel(context.Background())
	now := time.Now().Round(0)
	p := &patience{limit: limit, pause: shortestPause, stop: stop, began: now, lastSeen: now}
	go func() {
		for sleep(ctx, time.Second) == nil {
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
	}
	p.lastSeen = now
	return p.limit - now.Sub(p.began)
}

// again waits before the next try, or reports that there is to be none.
func (p *patience) again(ctx context.Context) bool {
	left := p.left(time.Now())
	if left <= 0 {
		return false
	}
	pause := min(p.pause/2+rand.N(p.pause/2), left)
	p.pause = min(2*p.pause, longestPause)
	return sleep(ctx, pause) == nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// lost is the verdict when patience has run out.
func (p *patience) lost(site string, cause error) error {
	return &failure.Error{Kind: failure.Lost, Site: site, Err: fmt.Errorf("site %q was out of reach for %v: %w", site, p.limit, cause)}
}
