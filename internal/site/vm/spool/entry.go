package spool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// part is the extension of one of a job's files.
type part string

const (
	// lock is held while the job runs, and for a moment by whoever looks at the others. Only a sweep
	// removes it, as two processes could otherwise lock two files of one name.
	lock part = ".lock"
	// begun means that the name is used up.
	begun part = ".begun"
	// result is the job's Record, and draft is that before it is whole.
	result part = ".result"
	draft  part = ".draft"
	// void tells the job to stop, and bars a submission that is still on its way.
	void part = ".void"
)

// pollInterval is how often a process looks for what another has done.
const pollInterval = 50 * time.Millisecond

// entry is the files of one job.
type entry struct {
	dir, name string
}

func (e entry) path(p part) string { return filepath.Join(e.dir, e.name+string(p)) }

func (e entry) has(p part) bool {
	_, err := os.Stat(e.path(p))
	return err == nil
}

func (e entry) mark(p part) error { return os.WriteFile(e.path(p), nil, 0o600) }

func (e entry) remove(parts ...part) error {
	for _, p := range parts {
		err := os.Remove(e.path(p))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// newLock opens the file for writing, without which NFS grants no exclusive lock.
func (e entry) newLock() *flock.Flock {
	return flock.New(e.path(lock), flock.SetFlag(os.O_CREATE|os.O_RDWR))
}

// hold waits until the job is not running, and keeps it from beginning until release is called.
func (e entry) hold(ctx context.Context) (release func(), err error) {
	l := e.newLock()
	if _, err := l.TryLockContext(ctx, pollInterval); err != nil {
		return nil, err
	}
	return func() { _ = l.Unlock() }, nil
}

// claim takes the name for a new job. It returns nil if the name is used up.
func (e entry) claim(ctx context.Context) (*flock.Flock, error) {
	l := e.newLock()
	used := func() bool { return e.has(begun) || e.has(void) }
	for !used() {
		held, err := l.TryLock()
		if err != nil {
			return nil, err
		}
		if held {
			if used() {
				return nil, l.Unlock()
			}
			if err := e.mark(begun); err != nil {
				return nil, errors.Join(err, l.Unlock())
			}
			return l, nil
		}
		if err := pause.For(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
