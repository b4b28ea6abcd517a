package spool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/worker"
)

const recordVersion = 1

var noResult = worker.Result{Exit: -1}

// Record is how a job ended, as it is kept and sent. It holds nothing of the job itself, whose
// environment may be secret.
type Record struct {
	Version int           `json:"version"`
	Result  worker.Result `json:"result"`
	// Error means that the site could not run the job.
	Error *wire.Error `json:"error,omitempty"`
}

// NewRecord records what worker.Runner.Run returned.
func NewRecord(result worker.Result, err error) Record {
	r := Record{Version: recordVersion, Result: result}
	if err != nil {
		r.Error = wire.Describe(err)
	}
	return r
}

// Outcome is the reverse of NewRecord.
func (r Record) Outcome() (worker.Result, error) {
	switch {
	case r.Version != recordVersion:
		return noResult, fmt.Errorf("the job's record has version %d, and this program reads version %d",
			r.Version, recordVersion)
	case r.Error != nil:
		return r.Result, r.Error
	}
	return r.Result, nil
}

func vanished(name, why string) error {
	return failure.As(failure.Vanished, fmt.Errorf("job %s %s", name, why))
}

// write renames by hand, since package atomicfile would wait for the disk once for every task.
func (e entry) write(r Record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	defer os.Remove(e.path(draft))
	if err := os.WriteFile(e.path(draft), text, 0o600); err != nil {
		return err
	}
	return os.Rename(e.path(draft), e.path(result))
}

// outcome is that of a job that is not running, and ensures that one which has not begun never
// does. The caller holds its lock.
func (e entry) outcome() (worker.Result, error) {
	switch {
	case e.has(void):
		return noResult, vanished(e.name, "was cancelled or given up")
	case e.has(begun):
		return e.recorded()
	}
	if err := e.mark(void); err != nil {
		return noResult, err
	}
	return noResult, vanished(e.name, "never arrived")
}

func (e entry) recorded() (worker.Result, error) {
	text, err := os.ReadFile(e.path(result))
	if errors.Is(err, fs.ErrNotExist) {
		return noResult, vanished(e.name, "ended with its worker and left no result")
	}
	if err != nil {
		return noResult, err
	}
	var r Record
	err = json.Unmarshal(text, &r)
	if err != nil && r.Version <= recordVersion {
		// Records are not synced, so a loss of power can cut one short.
		return noResult, vanished(e.name, "left a damaged record")
	}
	return r.Outcome()
}
