package timeline

import (
	"slices"
	"strings"
)

// Failure is something that a run gave up on.
type Failure struct {
	// Task and Site are "" if it is no task's own.
	Task  string `json:"task,omitempty"`
	Site  string `json:"site,omitempty"`
	Cause string `json:"cause"`
	// Exit is the command's exit status, or nil if that never ran.
	Exit     *int `json:"exit,omitempty"`
	Attempts int  `json:"attempts,omitempty"`
	// LastLines are those that the task printed, or else those of its log.
	LastLines []string `json:"last_lines,omitempty"`
}

// Unfinished is a task that was to run, and has neither succeeded nor failed.
type Unfinished struct {
	ID string `json:"id"`
	// Because is a failed task that it waits for, directly or not, or "" if there is none.
	Because string `json:"because,omitempty"`
}

// How much of the tasks' output a record keeps: so many lines, for so many failures.
const keptLines, failuresWithLines = 20, 100

// LastLines is the end of some output. Of a line that was written over, as by a progress bar, it has what stayed.
func LastLines(output string) (lines []string) {
	for line := range strings.Lines(strings.TrimRight(output, "\r\n")) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines[max(0, len(lines)-keptLines):]
}

// conclude adds what a run did. undone has the ids of the tasks that were to run and have not succeeded.
func (r *Record) conclude(actual *Timeline, failures []Failure, undone []string) {
	r.Actual = actual
	r.Failures = slices.Clone(failures)
	for i := failuresWithLines; i < len(r.Failures); i++ {
		r.Failures[i].LastLines = nil
	}
	blamed := r.blame()
	r.Unfinished = nil
	for _, id := range undone {
		if blamed[id] != id {
			r.Unfinished = append(r.Unfinished, Unfinished{ID: id, Because: blamed[id]})
		}
	}
	if r.Flow != nil {
		actual.Graph = r.Flow.fold(actual, r.Fates())
	}
}

// blame gives each failed task itself, and each of their descendants one of them.
func (r *Record) blame() map[string]string {
	blamed := map[string]string{}
	for _, f := range r.Failures {
		blamed[f.Task] = f.Task
	}
	if r.Flow == nil || len(blamed) == 0 {
		return blamed
	}
	for _, t := range r.Flow.Tasks {
		for _, parent := range t.Parents {
			if cause := blamed[r.Flow.Tasks[parent].ID]; cause != "" && blamed[t.ID] == "" {
				blamed[t.ID] = cause
			}
		}
	}
	return blamed
}

// Fate is what became of a task that has not succeeded.
type Fate int

// The fates. The zero value is for any other task.
const (
	GivenUp Fate = iota + 1
	LeftUndone
)

// Fates has the tasks that have not succeeded, by id.
func (r *Record) Fates() map[string]Fate {
	fates := make(map[string]Fate, len(r.Unfinished))
	for _, t := range r.Unfinished {
		fates[t.ID] = LeftUndone
	}
	for _, f := range r.Failures {
		if f.Task != "" {
			fates[f.Task] = GivenUp
		}
	}
	return fates
}
