package store

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// filesAtOnce hides the latency of a network file system, and leaves a login node to its other users.
const filesAtOnce = 8

// inParallel calls do for each number below n, until one call fails or ctx ends.
func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(n, filesAtOnce) {
		group.Go(func() error {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
