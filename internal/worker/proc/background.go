//go:build linux || darwin

package proc

import (
	"context"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// hasLeftovers reports whether an ended command has left a process running.
func (t *processTree) hasLeftovers(elapsed time.Duration, drained <-chan struct{}) bool {
	members := t.membersAmong(processesSince(t.leader, elapsed, t.sessions.has))
	if len(members) > 0 {
		return true
	}
	outputClosed := waitFor(outputCloseDelay, drained)
	return !outputClosed
}

// awaitLeftovers waits as b says. If it gives up, it names a process that may have more to write.
func (t *processTree) awaitLeftovers(ctx context.Context, b *Background) (unfinished string, stopped bool) {
	began := time.Now()
	lastActive := began
	emptySearches := 0
	pauses := newPollPauses()
	for {
		members := t.members()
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
		if pause.For(ctx, pauses.NextBackOff()) != nil {
			return "", true
		}
	}
}
