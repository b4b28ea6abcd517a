package power

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// sharedDir is where all this user's processes keep what they know of VMs.
func (p *Panel) sharedDir() string {
	if p.Locks != "" {
		return p.Locks
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return p.Marks
	}
	return filepath.Join(cache, "tierwise", "vms")
}

// sharedPath names a file of the VM's, whichever project and platform file a process came by.
func (s *Switch) sharedPath(dir, extension string) string {
	machine, _ := filepath.Abs(filepath.Dir(s.panel.Platform.Path))
	if ssh := s.spec.Reach.SSH; ssh != nil {
		machine = ssh.Host
		if ssh.Config != "" {
			config, _ := filepath.Abs(ssh.Config)
			machine += "\x00" + config
		}
	}
	sum := sha256.Sum256([]byte(machine + "\x00" + s.spec.Stop))
	return filepath.Join(dir, fmt.Sprintf("%x%s", sum[:12], extension))
}

// newLock returns the lock of all this user's processes on the VM.
func (s *Switch) newLock() (*flock.Flock, error) {
	dir := s.panel.sharedDir()
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		// With no home to write in, at least the project's own processes see each other.
		dir = s.panel.Marks
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return flock.New(s.sharedPath(dir, ".lock")), nil
}

// takeShare counts this process among the VM's users, after any stop that another has under way.
func (s *Switch) takeShare(ctx context.Context) error {
	if s.share != nil {
		return nil
	}
	lock, err := s.newLock()
	if err == nil {
		_, err = lock.TryRLockContext(ctx, lockPause)
	}
	if err != nil {
		return fmt.Errorf("taking the lock that tells who uses it: %w", err)
	}
	s.share = lock
	return nil
}

func (s *Switch) dropShare() {
	if s.share != nil {
		_ = s.share.Close()
		s.share = nil
	}
}
