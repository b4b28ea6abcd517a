// Package awake notices when this process has not been running: the machine slept, or the process
// was stopped. A time measured across such a gap says nothing of the work.
package awake

import (
	"sync"
	"time"
)

const (
	checkInterval = 500 * time.Millisecond
	// maxTimerDelay is more than a busy machine keeps a timer waiting.
	maxTimerDelay = time.Second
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
	w.timer = time.AfterFunc(checkInterval, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.noteGap()
		if w.timer != nil {
			w.timer.Reset(checkInterval)
		}
	})
	return w
}

// noteGap records whether too long has passed since it was last called. The caller holds the lock.
func (w *Watch) noteGap() {
	now := time.Now()
	// The monotonic clock stands still while the machine sleeps, and the wall clock does not.
	gap := max(now.Sub(w.last), now.Round(0).Sub(w.last.Round(0)))
	w.last = now
	w.slept = w.slept || gap > checkInterval+maxTimerDelay
}

// Slept ends the watch, and reports whether it had a gap.
func (w *Watch) Slept() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
	w.noteGap()
	return w.slept
}
