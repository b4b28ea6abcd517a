package power

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/platform"
)

// vmFiles are the files through which processes tell each other about one VM: the lock, the mark, the
// time that its stop command takes, and a watcher's report.
type vmFiles struct {
	controller *Controller
	spec       *platform.Site
}

// sharedDir is where all this user's processes keep what they know of VMs.
func (c *Controller) sharedDir() string {
	if c.Locks != "" {
		return c.Locks
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return c.Marks
	}
	return filepath.Join(cache, "tierwise", "vms")
}

// sharedPath names a file of the VM's, whichever project and platform file a process came by.
func (f vmFiles) sharedPath(dir, extension string) string {
	machine, _ := filepath.Abs(filepath.Dir(f.controller.Platform.Path))
	if ssh := f.spec.Reach.SSH; ssh != nil {
		machine = ssh.Host
		if ssh.Config != "" {
			config, _ := filepath.Abs(ssh.Config)
			machine += "\x00" + config
		}
	}
	sum := sha256.Sum256([]byte(machine + "\x00" + f.spec.Stop))
	return filepath.Join(dir, fmt.Sprintf("%x%s", sum[:12], extension))
}

// lockPath names the file that all this user's processes lock while they use the VM.
func (f vmFiles) lockPath() (string, error) {
	dir := f.controller.sharedDir()
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		// With no home to write in, at least the project's own processes see each other.
		dir = f.controller.Marks
		err = os.MkdirAll(dir, 0o700)
	}
	return f.sharedPath(dir, ".lock"), err
}

// excludeOthers keeps other processes from using the VM until release is called. If one is using it
// already, this only reports that. A lock that cannot be tried is no reason to go on paying.
func (f vmFiles) excludeOthers() (inUse bool, release func()) {
	path, err := f.lockPath()
	if err != nil {
		return false, func() {}
	}
	lock := flock.New(path)
	locked, err := lock.TryLock()
	return err == nil && !locked, func() { _ = lock.Close() }
}

// share is a process's place among the users of a VM: a shared lock on a file. The process and its
// watcher have the same open file, so that the watcher can leave for a process that is suspended.
type share struct {
	// file stays open for as long as the watcher has it, also while it is not locked.
	file *os.File
}

// takeShare counts this process among the VM's users, after any stop that another has under way.
func (s *Switch) takeShare(ctx context.Context) error {
	path, err := s.files.lockPath()
	if err == nil {
		err = s.share.take(ctx, path)
	}
	if err != nil {
		return fmt.Errorf("taking the lock that tells who uses it: %w", err)
	}
	return nil
}

func (s *share) take(ctx context.Context, path string) (err error) {
	if s.file == nil {
		s.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
		if err != nil {
			return err
		}
	}
	for {
		locked, err := tryLockShared(s.file)
		if locked || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (s *share) drop() {
	if s.file != nil {
		unlock(s.file)
	}
}

// close leaves the lock as it is, to a watcher that still has the file.
func (s *share) close() {
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}
