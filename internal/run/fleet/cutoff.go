package fleet

import (
	"context"
	"errors"
	"time"
)

// If the budget runs out while this process is suspended, the watcher stops the VM. The process then
// resumes with a connection that may still work, may have ended, or may lead to a machine that is off.

// cutoffAnswerLimit is how long a VM that the watcher has stopped gets to show that it is still there.
const cutoffAnswerLimit = 2 * time.Second

// stopJobAfterCutoff cancels a job over the connection that is open, if that still works. Otherwise the
// job has ended with its VM. It never reconnects, since that would start the VM again.
func (l *link) stopJobAfterCutoff(ctx context.Context, name string) error {
	if c := l.connection(); c != nil {
		err := cancelIfAnswering(ctx, c, name)
		if err == nil {
			return nil
		}
		l.drop(c)
	}
	isOff := l.power.AwaitWatchersStop(ctx)
	if !isOff {
		return errors.New("the VM does not answer, and is not known to be off")
	}
	return nil
}

// cancelIfAnswering asks a quick question first, since the answer to a cancel waits for the job's end.
func cancelIfAnswering(ctx context.Context, c *connection, name string) error {
	asking, cancel := context.WithTimeout(ctx, cutoffAnswerLimit)
	defer cancel()
	if _, err := c.files.Has(asking, absentBlob); err != nil {
		return err
	}
	return c.jobs.Cancel(ctx, name)
}

// drop gives up a dead connection. Nothing waits for it to close, since its worker will never answer.
func (l *link) drop(c *connection) {
	wasCurrent := l.detach(c, false)
	if wasCurrent {
		go func() { _ = c.close() }()
	}
}

// closeConnection waits for the site's worker to end, but only briefly if the watcher has stopped the VM.
func (l *link) closeConnection(c *connection) error {
	if !l.power.StoppedByWatcher() {
		return c.close()
	}
	closed := make(chan error, 1)
	go func() { closed <- c.close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(cutoffAnswerLimit):
		return nil
	}
}
