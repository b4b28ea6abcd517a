// Package awake notices when this process has not been running: the machine slept, or the process
// was stopped. A time measured across such a gap says nothing of the work.
package awake

import (
	"sync"
	"time"
)

const (
	beat = 500 * time.Millisecond
	// longestDelay is more than a busy machine keeps a timer waiting.
	longestDelay = time.Second
)

// Watch covers one stretch of time.
type Watch struct {
	mu    sync.Mutex
	timer *time.Timer
	last  time.Time
	slept bool
}

// Start begins a watch, which Slept must end.
func Start() *Watch {
	w := &Watch{last: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(beat, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.look()
		if w.timer != nil {
			w.timer.Reset(beat)
		}
	})
	return w
}

func (w *Watch) look() {
	now := time.Now()
	// The monotonic clock stands still while the machine sleeps, and the wall clock does not.
	gap := max(now.Sub(w.last), now.Round(0).Sub(w.last.Round(0)))
	w.last = now
	w.slept = w.slept || gap > beat+longestDelay
}

// Slept ends the watch, and reports whether it had a gap.
func (w *Watch) Slept() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
	w.look()
	return w.slept
}
