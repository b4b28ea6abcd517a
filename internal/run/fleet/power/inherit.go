package power

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet/watch"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

const (
	// A stop that fails is tried again, at pauses that double, for a day.
	firstRetry, longestRetry = 5 * time.Second, 5 * time.Minute
	retryLimit               = 24 * time.Hour
	// exitLimit bounds the wait for a process that has closed its pipe to end.
	exitLimit = time.Minute
)

// Inherit is what a watcher does for a process that has gone. It holds that process's place among
// the VM's users until awaitJobs returns, and then leaves as that process would have. It leaves at
// once if a run takes the VM over, or if ctx ends.
func (s *Switch) Inherit(ctx context.Context, left *watch.Left, awaitJobs func(context.Context)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.panel.inCharge.Store(left.InCharge)
	if left.InCharge {
		go func() {
			poll(ctx, s.watchedByAnother)
			cancel()
		}()
	}
	finish := func() error {
		_ = s.takeShare(ctx) // without it, another process may stop the VM sooner
		awaitJobs(ctx)
		s.panel.inCharge.Store(left.InCharge && !s.watchedByAnother())
		s.owed = true
		return s.off()
	}
	if !left.StopFailed {
		// A dying process may close its pipe before its lock, and would then pass for another user.
		awaitEnd(context.WithoutCancel(ctx), left.Watched, exitLimit)
	}
	s.awaitCommand(ctx, left.Command)
	if !left.StopFailed && finish() == nil {
		return nil
	}
	// It may be this machine that is cut off, so the jobs are asked after again each time.
	return s.retry(ctx, finish)
}

// awaitCommand keeps a stop from overtaking a start, and another process's start from overtaking a stop.
func (s *Switch) awaitCommand(ctx context.Context, c watch.Command) {
	if !c.Process.Alive() {
		return
	}
	limit := startGrace
	if c.Stops {
		limit = stopLimit
		if lock, err := s.newLock(); err == nil {
			defer lock.Close()
			_, _ = lock.TryLock()
		}
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	poll(waiting, func() bool { return !c.Process.Alive() })
	if c.Process.Alive() && !s.watchedByAnother() {
		_ = killGroup(c.Process.Pid)
	}
}

// retry goes on until the VM is stopped, by this process or another, or its project is removed.
func (s *Switch) retry(ctx context.Context, finish func() error) error {
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	// A probe's mark goes with its temporary folder, so only that of a run says anything.
	marked := s.panel.inCharge.Load() && s.mark() != unmarked
	needless := func() bool {
		_, err := os.Stat(filepath.Dir(s.panel.Platform.Path))
		return marked && s.mark() == unmarked || !marked && err != nil
	}
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		pausing, end := context.WithTimeout(ctx, pause)
		poll(pausing, needless)
		end()
		if needless() {
			return nil
		}
		err := finish()
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
}

// watchedByAnother reports whether a run has the VM, and its watcher is alive and is not this process.
func (s *Switch) watchedByAnother() bool {
	watcher := s.markedWatcher()
	return watcher.Pid != os.Getpid() && watcher.Alive()
}

func awaitEnd(ctx context.Context, process proc.ID, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	poll(ctx, func() bool { return !process.Alive() })
}

// poll returns once done reports true, or ctx ends.
func poll(ctx context.Context, done func() bool) {
	for !done() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lockPause):
		}
	}
}
