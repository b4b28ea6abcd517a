package engine

import (
	"cmp"
	"context"

	"github.com/tierwise/tierwise/internal/run/engine/core"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
)

// keepLog writes the log of an attempt that counts, and notes what is left of one that has failed. An attempt does
// not count if it gave no result, or if another at the same task has succeeded.
func (c *caller) keepLog(ctx context.Context, r *core.Reply, ended *state.Attempt) {
	a := r.Call.Attempt
	counts := ended.State == state.Done || ended.State == state.Failed && !a.Answered.Load()
	if counts && a.Log != "" {
		to := fleet.LogFile{Name: a.Log, Path: a.LogFile.At.Path, Written: a.LogFile.Last}
		r.Log, r.LogErr = c.fleet.WriteLog(ctx, ended.Site, ended.Name, &r.Result, to)
	}
	written := ""
	if r.Log.Hash != "" {
		written = a.LogFile.At.Path
		c.journal.Saw(a.Log, state.File{Observation: r.Log.Observation, Written: true})
	}
	if ended.State == state.Failed {
		r.Aftermath = c.fleet.NoteFailure(ended.Site, ended.Name, &r.Result, written)
	}
}

// removeLogBlob frees the room of a long log. If that fails, the collection at the end of the run does.
func (c *caller) removeLogBlob(ctx context.Context, r *core.Reply) {
	if log := r.Result.Log; log != nil && log.Whole != nil {
		_, _ = c.fleet.Remove(ctx, cmp.Or(r.Call.Attempt.Holder, c.device), []store.Ref{*log.Whole}, 0)
	}
}
