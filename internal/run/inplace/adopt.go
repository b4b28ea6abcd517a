package inplace

import (
	"context"
	"time"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// A task may have a result and no record: it ran in a private folder, or before records were kept.
// Its record is then inferred, by comparing when it ran with when its files last changed.

// HasUnrecordedResults reports whether Adopt has anything to do.
func (t *Tracker) HasUnrecordedResults() bool {
	for task := range t.count() {
		if t.isUnrecorded(task) {
			return true
		}
	}
	return false
}

func (t *Tracker) isUnrecorded(task int32) bool {
	_, recorded := t.tasks[t.task(task).ID]
	return !recorded && t.tracks(task) && t.ledger.Tasks.All[task].Result != nil
}

// A pastUse is a use of one file by a task that has no record.
type pastUse struct {
	user
	began, ended time.Time
}

// Adopt gives those tasks records, given when each attempt ended. Call it before Assess.
func (t *Tracker) Adopt(ctx context.Context, endings map[int64]time.Time) {
	var tasks []int32
	stale := map[int32]bool{}
	uses := map[string][]pastUse{}
	before := t.snapshot()
	for task := range t.count() {
		if !t.isUnrecorded(task) {
			continue
		}
		tasks = append(tasks, task)
		// What it wrote in its private folder is not where later lines now look for it.
		stale[task] = t.task(task).Command.InFolder() && KeptFiles(t.graph.Workflow, t.task(task))
		result := t.ledger.Tasks.All[task].Result
		for _, use := range t.uses(task) {
			past := pastUse{user: user{task, use.Access, use.Path}, began: result.Began, ended: endings[result.ID]}
			for file := range before.filesOf(use) {
				if file != use.Path {
					uses[file] = append(uses[file], past)
				}
			}
			uses[use.Path] = append(uses[use.Path], past)
		}
	}
	for file, past := range uses {
		t.adoptFile(ctx, file, past, stale)
	}
	after := t.snapshot()
	for _, task := range tasks {
		record := state.TaskRecord{}
		if !stale[task] {
			record.Fingerprint = after.expected(task)
		}
		for _, use := range t.uses(task) {
			if use.Access.IsGuess() && use.Access.Writes() && t.hasWritten(task, use.Path) {
				record.Wrote = append(record.Wrote, t.root.relative(use.Path))
			}
		}
		t.tasks[t.task(task).ID] = record
	}
}

func (t *Tracker) hasWritten(task int32, file string) bool {
	h := t.files[file]
	if h == nil {
		return false
	}
	first := t.firstWriteFrom(task, file)
	return first < len(h.Writes) && h.Writes[first].Task == t.task(task).ID
}

// adoptFile infers a file's history, and marks the tasks that may not have seen it as they should.
func (t *Tracker) adoptFile(ctx context.Context, file string, uses []pastUse, stale map[int32]bool) {
	now := stat(file)
	if now.stamp == folder {
		return
	}
	if t.isPublished(ctx, file) {
		now.changed = time.Time{} // it was put there after its task had ended
	}
	h := &state.FileHistory{Stamp: now.stamp}
	var lastWrite, lastUse pastUse
	for _, u := range uses {
		writes := u.wrote(file, now) && !stale[u.task]
		if u.beganDuring(lastWrite) || writes && u.beganDuring(lastUse) {
			stale[u.task] = true
		}
		if u.ended.After(lastUse.ended) {
			lastUse = u
		}
		if writes && (len(h.Writes) == 0 || u.task != lastWrite.task) {
			lastWrite = u
			w := state.Write{Task: t.task(u.task).ID, Stamp: now.stamp, Undo: u.undo(len(h.Writes))}
			h.Writes = append(h.Writes, w)
		}
	}
	if len(h.Writes) == 0 {
		for _, u := range uses {
			stale[u.task] = stale[u.task] || now.changed.After(u.began)
		}
		return
	}
	mustExist := lastWrite.access.Extends() || lastWrite.access == workflow.Replaces
	if now.changed.After(lastWrite.ended) || now.stamp == absent && mustExist {
		h.Stamp = "changed since"
	}
	if t.files[file] == nil || len(t.files[file].Writes) == 0 {
		t.files[file] = h
	}
}

func (u pastUse) wrote(file string, now status) bool {
	changedMeanwhile := now.changed.After(u.began) && !now.changed.After(u.ended)
	saysSo := u.path == file && !u.access.IsGuess()
	return u.access.Writes() && (saysSo || changedMeanwhile)
}

// beganDuring reports whether a use began before that of another task had ended.
func (u pastUse) beganDuring(other pastUse) bool {
	return u.began.Before(other.ended) && u.task != other.task
}

// undo is for the write with the given index. What the file held before the first is not known.
func (u pastUse) undo(index int) state.Undo {
	switch {
	case index > 0:
		return state.Irreversible
	case u.access == workflow.Replaces:
		return state.Remove
	case u.access.Extends():
		return state.SetAside
	}
	return state.Irreversible
}

// isPublished reports whether a file is a task's output, as a run put it there.
func (t *Tracker) isPublished(ctx context.Context, file string) bool {
	seen := t.known.Files[t.root.relative(file)]
	if !seen.Written {
		return false
	}
	now, err := store.IdentifyOutput(ctx, file, seen.Observation)
	return err == nil && now.Ref == seen.Ref
}
