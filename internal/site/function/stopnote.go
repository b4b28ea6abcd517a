package function

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
)

// NoteInterval is how often a job looks for a note. Each look is a paid request, but costs a
// fraction of what the function does meanwhile.
const NoteInterval = 2 * time.Second

// note is what a caller leaves in the store for a job, which no request can be relied on to reach.
type note string

const (
	stopNote note = ""
	// heartbeatNote asks the job to go on, and to show in its report that it does.
	heartbeatNote note = "heartbeat"
)

// Notes hears where to leave the note for each call under way, so that the calls can be stopped if
// this process is killed. The addresses are secrets.
type Notes interface {
	Add(address string)
	Remove(address string)
}

// The places of a job's note and report follow from its name, so that a later run can find them.
func noteID(job string) string   { return messageID("note of " + job) }
func reportID(job string) string { return messageID("report of " + job) }

func messageID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// LeaveNote stops the call that an address belongs to.
func LeaveNote(ctx context.Context, via http.RoundTripper, address string) error {
	return writeNote(ctx, via, address, stopNote)
}

// Stop leaves the note that stops a job, and drops its report. It does not wait for the job.
func Stop(ctx context.Context, via http.RoundTripper, files store.Shared, job string) error {
	place, err := files.Message(ctx, noteID(job), downloadLife)
	if err != nil {
		return err
	}
	if err := LeaveNote(ctx, via, place.URL); err != nil {
		return err
	}
	store.Abandon(ctx, files, store.Upload{ID: reportID(job)})
	return nil
}

func writeNote(ctx context.Context, via http.RoundTripper, address string, text note) error {
	return httpstore.Link{Via: via, URL: address}.Write(ctx, []byte(text))
}

func readNote(ctx context.Context, via http.RoundTripper, address string) (note, error) {
	body, err := httpstore.Link{Via: via, URL: address}.Open(ctx, 0)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, 1<<10))
	return note(text), err
}

// obeyNotes does what a call's note asks, until ctx ends.
func (e *Executor) obeyNotes(ctx context.Context, call *Call, stop context.CancelCauseFunc) {
	interval := NoteInterval
	if call.Report != nil {
		interval = call.Report.Interval
	}
	heartbeats := 1
	for sleep(ctx, interval) == nil {
		looking, cancel := context.WithTimeout(ctx, storeLimit)
		found, err := readNote(looking, e.web, call.Stop)
		cancel()
		switch {
		case err != nil:
		case found == heartbeatNote && call.Report != nil:
			heartbeats++
			_ = e.report(ctx, call.Report, progress{Heartbeats: heartbeats}) // the next may get through
		default:
			stop(errStopped)
		}
	}
}
