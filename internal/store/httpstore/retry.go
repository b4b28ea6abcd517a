package httpstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// retryWhileThrottled repeats a request a few times if the store is busy, as S3 is now and then.
func retryWhileThrottled(ctx context.Context, request func() error) error {
	const maxTries = 6
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 2, RandomizationFactor: 0.5,
	}
	// An error that no retry can mend is returned as it is, so it does not pass through backoff.
	var final error
	try := func() (struct{}, error) {
		err := request()
		if isThrottled(err) {
			return struct{}{}, err
		}
		final = err
		return struct{}{}, nil
	}
	// A large upload may take longer than any limit on time, so only the tries are limited.
	_, err := backoff.Retry(ctx, try,
		backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0))
	return cmp.Or(err, final)
}

func isThrottled(err error) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && refusal.Failure == failure.Throttled
}
