package function

import (
	"context"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

const (
	// missedHeartbeats is for how many intervals a job may be silent before it is taken to have died.
	missedHeartbeats = 3
	// reportsSampled bounds the reads that each refused call spends on learning whether the function writes reports.
	reportsSampled = 4
)

// answered returns the record of a job whose call has ended with one.
func (j *trackedJob) answered(ctx context.Context, record Record) Record {
	defer j.discardAll(ctx)
	if record.Reports {
		j.History.writesReports.Store(true)
		return record
	}
	// The service may have made this record up for an instance that ended just after its job did.
	_ = retryStore(ctx, j.Patience, func() error { return j.poll(ctx) })
	if j.seen.hasResult() {
		return *j.seen.Record
	}
	return record
}

// resolve finds out from the store what has become of a job whose call gave no record.
func (j *trackedJob) resolve(ctx context.Context, doubt *Doubt) (Record, error) {
	storeErr := j.follow(ctx, doubt)
	if ctx.Err() != nil {
		return Record{}, j.finishCancel(ctx, j.stopPatience)
	}
	wait := j.stopPatience
	isSilent := j.seen.running() && !doubt.TimedOut
	if isSilent || storeErr != nil {
		wait = 0 // no confirmation would come
	}
	// The job must not begin late, or run on beside the next attempt.
	storeErr = j.stop(ctx, wait)
	j.discardUnneeded(ctx)
	if j.seen.hasResult() {
		return *j.seen.Record, nil
	}
	if doubt.MayBeBusy && storeErr == nil && !j.seen.begun() {
		j.sampleReports(ctx)
		if j.History.writesReports.Load() {
			return Record{}, failure.As(failure.Throttled, fmt.Errorf("the call reached no instance: %w", doubt.Err))
		}
	}
	return j.noResult(doubt, storeErr)
}

// sampleReports looks for proof that the function writes reports. In a run's first burst of calls none has ended
// yet, and those that found no instance would use up their attempts while the others ran.
func (t *tracker) sampleReports(ctx context.Context) {
	for _, report := range t.History.oldestCalls(reportsSampled) {
		if t.History.writesReports.Load() {
			return
		}
		_, _ = t.readReport(ctx, report)
	}
}

// noResult is the outcome of a job that may have run, and has left no result.
func (j *trackedJob) noResult(doubt *Doubt, storeErr error) (Record, error) {
	cause := doubt.Err
	switch {
	case doubt.TimedOut:
		return OverLimit(j.name, failure.Overtime, fmt.Sprintf("%v (%v)", errOvertime, cause)), nil
	case storeErr != nil:
		cause = fmt.Errorf("%w; the store could not tell what became of the task: %s", cause, storeErr.Error())
	case j.seen.running():
		cause = fmt.Errorf("%w; the task began and fell silent, as when an instance runs out of memory", cause)
	}
	return Record{}, &Doubt{Err: cause}
}

// follow waits while the job shows that it is running, unless its time is up. An error means that ctx has ended,
// or that the store has been out of reach for too long.
func (j *trackedJob) follow(ctx context.Context, doubt *Doubt) error {
	pauses := j.pollPauses()
	askedForHeartbeats := false
	lastRead, lastHeard := time.Now(), time.Now()
	for {
		before := j.seen.Heartbeats
		err := j.poll(ctx)
		if err == nil && (!j.seen.running() || doubt.TimedOut) {
			return nil
		}
		if err == nil && !askedForHeartbeats {
			err = j.leaveNote(ctx, heartbeatNote)
			askedForHeartbeats = err == nil
		}
		if err == nil {
			lastRead = time.Now()
		}
		// While the store fails, the job cannot be heard.
		if err != nil || j.seen.Heartbeats != before {
			lastHeard = time.Now()
		}
		switch {
		case err != nil && time.Since(lastRead) > j.Patience:
			return err
		case time.Since(lastHeard) > missedHeartbeats*j.Interval:
			return nil
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}
