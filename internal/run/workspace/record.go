package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/atomicfile"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/schedule"
)

// recordPath is where the last run of a workflow that had anything to do is kept, for reports.
func recordPath(folder, workflow string) string { return keptFile(folder, "records", workflow) }

// saveRecord leaves the last record alone if this run has nothing to do.
func (r *Run) saveRecord() error {
	if r.work.Rest == nil {
		return nil
	}
	wf := r.work.Graph.Workflow
	path := recordPath(wf.Dir, nameOf(wf))
	if err := os.MkdirAll(filepath.Dir(path), state.FolderMode); err != nil {
		return err
	}
	return atomicfile.Write(path, state.FileMode, func(file *os.File) error { return r.Record.Write(file) })
}

// recordOutcome adds what happened to the record.
func (r *Run) recordOutcome(o *engine.Outcome) {
	r.Record.Status = string(o.Status)
	r.Record.Missed = o.Limits.MissedBy(o.Actual)
	r.Record.Meter = o.Meter
	r.Record.Replans = o.Replans
	r.Record.Waited = o.Waited
	var undone []string
	for _, t := range o.Tasks {
		if t.State == engine.TaskFailed || t.State == engine.TaskSkipped {
			undone = append(undone, t.ID)
		}
	}
	actual := timeline.Source{
		Graph: o.Graph, Platform: o.Platform, Figures: o.Actual,
		Rows: o.Placements, Ends: endsOf(o), Hops: o.Hops, Rents: o.Rents,
	}
	r.Record.Conclude(actual, failuresOf(o), undone)
}

func endsOf(o *engine.Outcome) []timeline.End {
	ends := make([]timeline.End, len(o.Ends))
	for i, end := range o.Ends {
		ends[i].Queued = end.Queued
		switch {
		case end.Failed:
			ends[i].State = timeline.Failed
		case !end.Succeeded:
			ends[i].State = timeline.Stopped
		}
	}
	return ends
}

func failuresOf(o *engine.Outcome) (failures []timeline.Failure) {
	isExplained := map[string]bool{}
	for _, err := range o.Failures {
		task, isTask := errors.AsType[*engine.TaskError](err)
		if !isTask {
			failures = append(failures, timeline.Failure{Cause: err.Error()})
			continue
		}
		isExplained[task.ID] = true
		failures = append(failures, timeline.Failure{
			Task: task.ID, Site: task.Site, Cause: task.Cause, Exit: exitStatus(task.Exit), Attempts: task.Attempts,
			LastLines: timeline.LastLines(cmp.Or(task.Tail, task.Aftermath.LogEnd)),
		})
	}
	for _, t := range o.Tasks {
		if t.State == engine.TaskFailed && !isExplained[t.ID] { // the cause is among the other failures
			failures = append(failures, timeline.Failure{Task: t.ID, Site: t.Site, Cause: "it could not be run"})
		}
	}
	return failures
}

// exitStatus is nil for a command that never ran.
func exitStatus(exit int) *int {
	if exit < 0 {
		return nil
	}
	return &exit
}

// Record describes the last run that had anything to do, whether or not it has ended.
func (h *History) Record() (*timeline.Record, error) {
	path := recordPath(cmp.Or(h.scratch, h.Folder), h.Last.Workflow)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, state.ErrNone
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	record, err := timeline.ReadRecord(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if record.Actual != nil {
		return record, nil
	}
	attempts, err := h.Attempts("", true)
	if err != nil {
		return nil, err
	}
	record.Status = state.StatusKilled
	if record.Run == h.Last.ID {
		record.Status = h.Last.Status
	}
	record.Overlay(h.rowsOf(record, attempts))
	return record, nil
}

func (h *History) rowsOf(record *timeline.Record, attempts []*state.Attempt) (rows []timeline.Attempt) {
	since := func(t time.Time) float64 { return max(0, t.Sub(record.Began).Seconds()) }
	for _, a := range attempts {
		if a.Run != record.Run {
			continue
		}
		row := timeline.Attempt{Placement: schedule.Placement{
			ID: a.Task, Site: a.Site, Cores: a.Cores, Start: since(a.Began), Finish: since(a.Ended),
		}}
		isOpen := a.Ended.Equal(a.Began) && record.Run == h.Last.ID // its end was never heard
		if isOpen {
			row.Finish = max(row.Start, since(h.Last.Updated))
		}
		switch {
		case isOpen && a.State == state.Running:
			row.State = timeline.Running
		case a.State == state.Failed:
			row.State = timeline.Failed
			row.Failure = timeline.Failure{
				Task: a.Task, Site: a.Site, Cause: a.Failure, Exit: exitStatus(a.Exit),
				LastLines: timeline.LastLines(a.Tail),
			}
		case a.State != state.Done:
			row.State = timeline.Stopped
		}
		rows = append(rows, row)
	}
	return rows
}
