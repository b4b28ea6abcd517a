//go:build linux || darwin

package proc

import (
	"time"

	"github.com/cenkalti/backoff/v5"
)

// newPollPauses returns the pauses between looks at processes. They start short, because most
// processes end at once.
func newPollPauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: 100 * time.Millisecond,
	}
}

// poll calls check, less and less often, until it returns true or the limit has passed.
func poll(limit time.Duration, check func() (done bool)) {
	deadline := time.Now().Add(limit)
	pauses := newPollPauses()
	for {
		done := check()
		if done || !time.Now().Before(deadline) {
			return
		}
		time.Sleep(pauses.NextBackOff())
	}
}
