package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/site"
)

// queueMaxAge is how old a site's word on its queue may be before it is asked again.
const queueMaxAge = 300 * time.Millisecond

// lastQueue is what a site last said of its queue.
type lastQueue struct {
	mu     sync.Mutex
	queue  site.Queue
	heard  time.Time
	asking bool
}

// Queue is what a site that queues its jobs has last said of them. It never waits: if that is old, the site
// is asked in the background, for the next call.
func (f *Fleet) Queue(name string) site.Queue {
	last := &f.links.byName[name].queue
	last.mu.Lock()
	defer last.mu.Unlock()
	if !last.asking && time.Since(last.heard) > queueMaxAge {
		last.asking = true
		go f.askAboutQueue(name, last)
	}
	return last.queue
}

func (f *Fleet) askAboutQueue(name string, last *lastQueue) {
	var queue site.Queue
	err := f.ifUp(context.Background(), name, func(ctx context.Context, c *connection) (err error) {
		queue, err = c.vm.Queue(ctx)
		return err
	})
	last.mu.Lock()
	defer last.mu.Unlock()
	last.asking = false
	last.heard = time.Now()
	if err == nil {
		last.queue = queue
	}
}
