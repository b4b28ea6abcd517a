// Package workdir looks after a site's folder, which several processes may be serving at once.
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// LockName is the file on which every process that serves the folder holds a shared lock.
const LockName = "workers.lock"

// Enter makes dir and counts this process among its users until leave is called. The first in and
// the last out call sweep, and have the folder to themselves meanwhile.
func Enter(dir string, sweep func()) (leave func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, LockName)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	// Without O_CREATE, leaving puts nothing back into a folder that is being removed.
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	sweepIfAlone := func() {
		alone, _ := lock.TryLock()
		if alone {
			sweep()
			_ = lock.Unlock()
		}
	}
	sweepIfAlone()
	if err := lock.RLock(); err != nil {
		return nil, fmt.Errorf("locking %s, which needs a file system with locks: %w", path, err)
	}
	return func() {
		_ = lock.Unlock()
		sweepIfAlone()
	}, nil
}

// MayBeInUse is false only if it is sure that no process has entered dir.
func MayBeInUse(dir string) bool {
	lock := flock.New(filepath.Join(dir, LockName), flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	alone, err := lock.TryLock()
	return !alone && !errors.Is(err, fs.ErrNotExist)
}

// Remove deletes dir and returns the size of the files that went.
func Remove(dir string) (freedBytes int64, err error) {
	before := archive.Size(dir)
	err = archive.Remove(dir)
	return before - archive.Size(dir), err
}
