package watch

import (
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// Left is what a process has left for its watcher to finish.
type Left struct {
	Order
	Jobs []string
	// Cutoff, unless it is zero, is when the budget can pay for the jobs no longer.
	Cutoff time.Time
	// Command is the last that was started. It may have ended.
	Command Command
	// StopFailed means that the process has just tried the stop command itself.
	StopFailed bool
}

// Await is the watcher's end of the line. It returns when the watched process has gone, or with
// nil when that has dismissed it.
func Await(line io.ReadWriter) (*Left, error) {
	var left Left
	decoder := gob.NewDecoder(line)
	if err := decoder.Decode(&left.Order); err != nil {
		return nil, fmt.Errorf("reading the order: %w", err)
	}
	if _, err := fmt.Fprintln(line, greeting); err != nil {
		return nil, err
	}
	jobs := map[string]bool{}
	for {
		m, open := receive(decoder)
		switch {
		case !open:
			left.Jobs = slices.Sorted(maps.Keys(jobs))
			return &left, nil
		case m.Dismiss:
			return nil, nil
		case m.Add != "":
			jobs[m.Add] = true
		case m.Remove != "":
			delete(jobs, m.Remove)
		case m.Clear:
			clear(jobs)
		case m.Command != nil:
			left.Command = *m.Command
		case !m.Cutoff.IsZero():
			left.Cutoff = m.Cutoff
		case m.StopFailed:
			left.StopFailed = true
		}
	}
}

// receive takes a message that is cut short for the end of the line, as a kill can cause both.
func receive(decoder *gob.Decoder) (m message, open bool) {
	err := decoder.Decode(&m)
	return m, err == nil
}
