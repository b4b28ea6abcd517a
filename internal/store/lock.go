package store

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// contentLocks are held while content is looked for, hashed or moved. So one goroutine hashes it for all,
// and a reader who misses a blob finds where it has gone. Other processes rely on the order of writes alone.
var contentLocks keyedLocks[Hash]

// keyedLocks has a lock for every key, and takes room only for those that are held.
type keyedLocks[K comparable] struct {
	mu sync.Mutex
	// held has a channel that is closed when the lock is let go.
	held map[K]chan struct{}
}

func (l *keyedLocks[K]) lock(ctx context.Context, key K) (unlock func(), err error) {
	for {
		released, taken := l.try(key)
		if taken {
			return func() { l.release(key) }, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *keyedLocks[K]) try(key K) (released <-chan struct{}, taken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if released, isHeld := l.held[key]; isHeld {
		return released, false
	}
	if l.held == nil {
		l.held = map[K]chan struct{}{}
	}
	l.held[key] = make(chan struct{})
	return nil, true
}

func (l *keyedLocks[K]) release(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[key])
	delete(l.held, key)
}

// lockContent checks a Ref, and takes its lock.
func lockContent(ctx context.Context, ref Ref) (unlock func(), err error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	return contentLocks.lock(ctx, ref.Hash)
}

var destinationLocks keyedLocks[string]

// lockDestination keeps others from writing at one of the user's paths. When a call is repeated after a
// broken connection, the worker of the old session may still be at work on it.
func (d *blobDir) lockDestination(ctx context.Context, path string) (unlock func(), err error) {
	// Paths share a bounded number of files, so that none need ever be removed.
	name := filepath.Join(d.dir, "lock-"+pathSum(path)[:2])
	unlockHere, err := destinationLocks.lock(ctx, name)
	if err != nil {
		return nil, err
	}
	file := flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDWR))
	// Some file systems have no locks, and a full one has no room for them. The work must go on there too.
	_, _ = file.TryLockContext(ctx, 20*time.Millisecond)
	unlock = func() {
		_ = file.Close()
		unlockHere()
	}
	if err := ctx.Err(); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
