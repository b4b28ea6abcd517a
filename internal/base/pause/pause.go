// Package pause waits in a way that can be cancelled.
package pause

import (
	"context"
	"time"
)

// For waits for some time, and returns ctx's error if that ends first.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
