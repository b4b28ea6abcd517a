package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName = "lock"
	// lockWait outlasts a reader that is only testing the lock, and a process that is just dying.
	lockWait = 500 * time.Millisecond
)

// lock takes the folder until unlock is called or the process ends, even if it is killed.
func lock(dir string) (unlock func() error, err error) {
	path := filepath.Join(dir, lockName)
	l := flock.New(path)
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err = l.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		holder, _ := os.ReadFile(path)
		return nil, fmt.Errorf("another tierwise%s is using %s; watch it with 'tierwise status', or stop it first",
			describeHolder(string(holder)), dir)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	host, _ := os.Hostname()
	_ = os.WriteFile(path, fmt.Appendf(nil, "%d %s\n", os.Getpid(), host), 0o600) // only for the message
	return l.Unlock, nil
}

func describeHolder(text string) string {
	if words := strings.Fields(text); len(words) == 2 {
		return fmt.Sprintf(" (process %s on %s)", words[0], words[1])
	}
	return ""
}

// inUse reports whether some process has the folder.
func (s *State) inUse() bool {
	l := flock.New(filepath.Join(s.dir, lockName))
	defer l.Close()
	free, err := l.TryRLock()
	return !free && err == nil
}
