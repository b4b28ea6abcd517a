package power

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet/watch"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// A watcher that stops the VM of a suspended run says so in a file, which the run reads when it
// resumes. A message on the pipe could arrive after the run had acted on what it knew before.
const (
	reportPrefix = "cutoff-"
	// The first line is watcherLine, written before the stop. This one follows once the VM is off.
	reportOffLine = "off %d\n"
)

var errStoppedByWatcher = errors.New("it was stopped to keep to the budget while this process was suspended")

// cutoffReport is what a watcher says of a stop that it has begun.
type cutoffReport struct {
	watcher proc.ID
	// offSince is zero until the stop has succeeded.
	offSince time.Time
}

func (f vmFiles) reportPath() string {
	return filepath.Join(f.controller.Marks, reportPrefix+url.PathEscape(f.spec.Name))
}

// readReport returns nil unless the given watcher has written one.
func (f vmFiles) readReport(watcher proc.ID) *cutoffReport {
	text, err := os.ReadFile(f.reportPath())
	if err != nil {
		return nil
	}
	var report cutoffReport
	var nanos int64
	_, err = fmt.Sscanf(string(text), watcherLine+reportOffLine, &report.watcher.Pid, &report.watcher.Born, &nanos)
	if report.watcher != watcher {
		return nil
	}
	if err == nil {
		report.offSince = time.Unix(0, nanos)
	}
	return &report
}

// EnforceCutoff is what a watcher does when the cutoff has come and its process is suspended: it
// leaves the VM as that process would have. It may be called again and again, and tries a failed stop
// again when that is due.
func (s *Switch) EnforceCutoff(ctx context.Context, state *watch.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	self, _ := proc.Identify(os.Getpid())
	if s.files.readReport(self) != nil || time.Now().Before(s.nextEnforcement) {
		return
	}
	// Errors in writing the report are dropped, since a full disk must not keep a VM running.
	report, err := os.OpenFile(s.files.reportPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		defer report.Close()
	}
	_, _ = fmt.Fprintf(report, watcherLine, self.Pid, self.Born)
	ctx = context.WithoutCancel(ctx)
	s.awaitCommand(ctx, state)
	s.nextEnforcement = time.Now().Add(firstRetry)
	s.stopDue = true
	if err := s.leave(); err != nil {
		// The VM is still on, and the process is still one of its users.
		_ = s.takeShare(ctx)
		_ = os.Remove(s.files.reportPath())
		return
	}
	_, _ = fmt.Fprintf(report, reportOffLine, time.Now().UnixNano())
}

// SetCutoff says when the watcher is to stop the VM, if this process is dead or suspended by then.
func (s *Switch) SetCutoff(cutoff time.Time) {
	s.hasCutoff.Store(true)
	s.Watcher.SetCutoff(cutoff)
}

// watchersReport returns nil unless this process's watcher has begun to stop the VM.
func (s *Switch) watchersReport() *cutoffReport {
	watcher := s.watcherID.Load()
	if watcher == nil || !s.hasCutoff.Load() {
		return nil
	}
	return s.files.readReport(*watcher)
}

// StoppedByWatcher reports whether the watcher has stopped the VM, or is doing so, since it was last turned on.
func (s *Switch) StoppedByWatcher() bool { return s.watchersReport() != nil }

// awaitReport is watchersReport, once the watcher's stop has ended or ctx has.
func (s *Switch) awaitReport(ctx context.Context) (report *cutoffReport) {
	poll(ctx, func() bool {
		report = s.watchersReport()
		return report == nil || !report.offSince.IsZero() || !report.watcher.Alive()
	})
	return report
}

// AwaitWatchersStop waits for a stop that the watcher has begun, and reports whether the VM is then off.
// It is not if the stop failed, or if the watcher left it on for another process.
func (s *Switch) AwaitWatchersStop(ctx context.Context) (isOff bool) {
	report := s.awaitReport(ctx)
	hasLeft := report != nil && !report.offSince.IsZero()
	return hasLeft && s.files.mark() == unmarked
}

// applyWatchersStop updates the switch for a stop that the watcher has made, after waiting for it to end.
func (s *Switch) applyWatchersStop() (stopped bool) {
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	report := s.awaitReport(ctx)
	if report == nil {
		return false
	}
	if !report.offSince.IsZero() {
		s.clock.turnOffAt(report.offSince)
		s.released.Store(true)
		// The mark stays if the watcher left the VM on for another process.
		s.stopDue = s.files.mark() != unmarked
	}
	s.on = false
	_ = os.Remove(s.files.reportPath())
	return true
}
