package share

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

const (
	// idleLimit is how long a copy is kept for the next task.
	idleLimit = 30 * time.Second
	// spareBytes is how much of the unused copies is kept when a new one is made.
	spareBytes = 1 << 30
)

// copies are the site's copies of inputs, which several processes may share. Each is a folder that holds:
//
//	data    the file or folder, with the attributes that tasks see
//	record  its fingerprint when it was last known to be right
//	users/  a file named for each attempt that is using it
//
// Locks spare work, but no result depends on them, as some network file systems have none.
type copies struct {
	// attempts is the folder of the attempts, and dir that of the copies.
	attempts, dir string

	mu sync.Mutex
	// timer is set while a removal of idle copies is due.
	timer *time.Timer
}

func newCopies(attempts string) *copies {
	return &copies{attempts: attempts, dir: filepath.Join(attempts, "shared")}
}

// keyOf names the copy of some content. Links share their attributes, so those are a part of it.
func keyOf(content store.Content) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", content)))
}

// join begins an attempt's use of a copy, which it makes if need be.
func (c *copies) join(ctx context.Context, from store.Source, content store.Content, attempt string) (*use, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	u := &use{copies: c, key: keyOf(content), content: content, attempt: filepath.Base(attempt)}
	defer c.lock(ctx, u.key)()
	if u.isIntact(ctx) && u.register(u.dir()) == nil {
		return u, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.drop(u.key)
	u.made = true
	draft := filepath.Join(attempt, "copy")
	err := u.make(ctx, from, draft)
	if failure.KindOf(err) == failure.Full {
		c.trim(0)
		err = u.make(ctx, from, draft)
	}
	return u, err
}

// lock waits until nobody else is working on a copy, or ctx ends.
func (c *copies) lock(ctx context.Context, key string) (unlock func()) {
	for {
		lock := flock.New(c.lockPath(key))
		locked, _ := lock.TryLockContext(ctx, 2*time.Millisecond)
		if !locked || isCurrent(lock) {
			return func() { c.unlock(key, lock) }
		}
		_ = lock.Close()
	}
}

func (c *copies) lockPath(key string) string { return filepath.Join(c.dir, key+".lock") }

// isCurrent is false for a lock whose file was removed by the one who held it before.
func isCurrent(lock *flock.Flock) bool {
	held, errHeld := lock.Stat()
	named, errNamed := os.Stat(lock.Path())
	return errHeld != nil || errNamed == nil && os.SameFile(held, named)
}

// unlock also removes the lock's file if the copy is gone.
func (c *copies) unlock(key string, lock *flock.Flock) {
	if _, err := os.Stat(filepath.Join(c.dir, key)); err != nil && lock.Locked() {
		_ = os.Remove(lock.Path())
	}
	_ = lock.Close()
}

// drop removes a copy in one step. The tasks that are using it keep their links, and find out when they leave.
func (c *copies) drop(key string) {
	dropped := filepath.Join(c.dir, "dropped-"+rand.Text())
	if err := os.Rename(filepath.Join(c.dir, key), dropped); err == nil {
		_ = archive.Remove(dropped)
	}
}

// isUsed passes over the users whose attempts have been swept away after a crash.
func (c *copies) isUsed(key string) bool {
	users, _ := os.ReadDir(filepath.Join(c.dir, key, usersFolder))
	return slices.ContainsFunc(users, func(user os.DirEntry) bool {
		_, err := os.Stat(filepath.Join(c.attempts, user.Name()))
		return err == nil
	})
}

// unusedCopy is a copy that no task is using, or what a crash has left of one.
type unusedCopy struct {
	key   string
	since time.Time
}

// unused lists the most recently used first.
func (c *copies) unused() (found []unusedCopy) {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if !entry.IsDir() || c.isUsed(entry.Name()) {
			continue
		}
		unused := unusedCopy{key: entry.Name()}
		if info, err := os.Stat(filepath.Join(c.dir, unused.key, usersFolder)); err == nil {
			unused.since = info.ModTime()
		}
		found = append(found, unused)
	}
	slices.SortFunc(found, func(a, b unusedCopy) int { return b.since.Compare(a.since) })
	return found
}

// trim removes the unused copies that have been idle for too long, or do not fit in room bytes.
func (c *copies) trim(room int64) {
	for _, unused := range c.unused() {
		room -= archive.Size(filepath.Join(c.dir, unused.key))
		if room > 0 && time.Since(unused.since) < idleLimit {
			c.trimLater()
		} else {
			c.dropIfUnused(unused.key)
		}
	}
}

func (c *copies) dropIfUnused(key string) {
	lock := flock.New(c.lockPath(key))
	defer c.unlock(key, lock)
	locked, err := lock.TryLock()
	isBusy := !locked && err == nil
	if !isBusy && !c.isUsed(key) {
		c.drop(key)
	}
}

// trimLater has the copies that stay idle removed.
func (c *copies) trimLater() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		return
	}
	c.timer = time.AfterFunc(idleLimit/2, func() {
		c.stopTimer()
		c.trim(math.MaxInt64)
	})
}

func (c *copies) stopTimer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
		c.timer = nil
	}
}
