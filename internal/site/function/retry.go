package function

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/pause"
)

// retryStore repeats a request for what a job has left in the store, while the store is busy or out of reach, and
// for up to patience. To give up means to pay for the job again.
func retryStore(ctx context.Context, patience time.Duration, request func() error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 20 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second, RandomizationFactor: 0.5,
	}
	deadline := time.Now().Add(patience)
	for {
		err := request()
		if !isOutage(err) || !time.Now().Before(deadline) {
			return err
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

// isOutage reports whether a request to the store has failed in a way that may pass.
func isOutage(err error) bool {
	if errors.Is(err, errNoMessage) || errors.Is(err, errChangedMessage) {
		return false
	}
	kind := failure.KindOf(err)
	return kind == failure.Throttled || kind == failure.Lost || kind == failure.Vanished
}

// sleep returns the cause if ctx has ended, even as the time ran out.
func sleep(ctx context.Context, length time.Duration) error {
	_ = pause.For(ctx, length)
	return context.Cause(ctx)
}
