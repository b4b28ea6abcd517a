//go:build linux || darwin

package proc

import (
	"context"
	"slices"
	"time"
)

// leftAny reports whether an ended command has left a process running.
func (f *family) leftAny(elapsed time.Duration, drained <-chan struct{}) bool {
	return len(f.among(processesSince(f.leader, elapsed))) > 0 || !within(settle, drained)
}

// await waits as b says. If it gives up, it names a process that may have more to write.
func (f *family) await(ctx context.Context, b *Background) (unfinished string, stopped bool) {
	began := time.Now()
	lastActive, emptySearches := began, 0
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members := f.living()
		emptySearches++
		if len(members) > 0 {
			emptySearches = 0
		}
		mayWrite := func(p process) bool { return p.mayWrite(b.IsResult) }
		active := slices.ContainsFunc(members, mayWrite) || hasPendingJob(members)
		switch {
		case emptySearches == 2: // one search can miss a process that is handing over to its child
			return "", false
		case active && time.Since(began) > b.Limit:
			return members[len(members)-1].name, false
		case active:
			lastActive = time.Now()
		case time.Since(lastActive) > b.Idle:
			return "", false
		}
		select {
		case <-ctx.Done():
			return "", true
		case <-time.After(pause):
		}
	}
}
