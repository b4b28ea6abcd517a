package state

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// A run is cancelled by a file and not by a signal, so that this works from any host that shares the folder, and
// only for those who may write in it.
const (
	cancelName     = "cancel"
	cancelInterval = 200 * time.Millisecond
)

// ErrCancelled is the cause of a context from UntilCancelled.
var ErrCancelled = errors.New("the run was cancelled")

// Cancel asks the run that has a folder to end, and waits until the folder is free.
func Cancel(ctx context.Context, dir string) error {
	path := filepath.Join(dir, cancelName)
	defer os.Remove(path)
	for IsInUse(dir) {
		// A run clears the request as it begins, so it is made again and again.
		if err := os.WriteFile(path, nil, FileMode); err != nil {
			return err
		}
		if pause.For(ctx, cancelInterval) != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// UntilCancelled returns a context that Cancel ends. The state is from Open.
func (s *State) UntilCancelled(ctx context.Context) (context.Context, context.CancelFunc) {
	path := filepath.Join(s.dir, cancelName)
	_ = os.Remove(path) // it was meant for an earlier run
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for pause.For(ctx, cancelInterval) == nil {
			if _, err := os.Lstat(path); err == nil {
				cancel(ErrCancelled)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
