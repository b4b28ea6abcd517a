package watch

import (
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// State is all that a process has told its watcher.
type State struct {
	Config
	Jobs []string
	// Cutoff, unless it is zero, is when the budget can pay for the jobs no longer.
	Cutoff time.Time
	// Command is the last that was started. It may have ended.
	Command Command
	// StopFailed means that the process has just tried the stop command itself.
	StopFailed bool
}

// PastCutoff reports whether there is a cutoff and it has come.
func (s *State) PastCutoff() bool { return reached(s.Cutoff) }

// reached goes by the wall clock, since a VM costs money while this machine sleeps too.
func reached(cutoff time.Time) bool { return !cutoff.IsZero() && !time.Now().Before(cutoff.Round(0)) }

// Accept opens the watcher's end of the pipe.
func Accept(pipe io.ReadWriter) (*Listener, error) {
	l := &Listener{decoder: gob.NewDecoder(pipe), jobs: map[string]bool{}}
	if err := l.decoder.Decode(&l.State.Config); err != nil {
		return nil, fmt.Errorf("reading what to watch: %w", err)
	}
	_, err := fmt.Fprintln(pipe, greeting, enforcesCutoff)
	return l, err
}

// Listener is the watcher's end of the pipe.
type Listener struct {
	State   State
	decoder *gob.Decoder
	jobs    map[string]bool
}

// Await keeps State up to date until the watched process has gone, or has dismissed the watcher.
//
// A process that is running keeps to its budget itself, and sends heartbeats to show that. If it is
// silent when the cutoff has come, as after Ctrl-Z, Await calls overdue, and again while that lasts.
func (l *Listener) Await(overdue func()) (dismissed bool) {
	messages := make(chan message)
	go l.receive(messages)
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	// Silence is counted in ticks, so that time in which the watcher was held up too does not count.
	missed := 0
	for {
		select {
		case m, open := <-messages:
			if !open || m.Dismiss {
				l.State.Jobs = slices.Sorted(maps.Keys(l.jobs))
				return m.Dismiss
			}
			l.apply(m)
			missed = 0
		case <-ticker.C:
			missed++
			if missed >= missedHeartbeats && l.State.PastCutoff() {
				overdue()
				missed = 0
			}
		}
	}
}

// receive takes a message that is cut short for the end of the pipe, as a kill can cause both.
func (l *Listener) receive(messages chan<- message) {
	defer close(messages)
	for {
		var m message
		if err := l.decoder.Decode(&m); err != nil {
			return
		}
		messages <- m
		if m.Dismiss {
			return
		}
	}
}

func (l *Listener) apply(m message) {
	switch {
	case m.Add != "":
		l.jobs[m.Add] = true
	case m.Remove != "":
		delete(l.jobs, m.Remove)
	case m.Clear:
		clear(l.jobs)
	case m.Command != nil:
		l.State.Command = *m.Command
	case !m.Cutoff.IsZero():
		l.State.Cutoff = m.Cutoff
	case m.StopFailed:
		l.State.StopFailed = true
	}
}
