package inplace

import (
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// foreign is the position of a write whose task has left the list, or no longer names the file.
const foreign = -1

// position is the place in the list of the task that made a write.
func (t *Tracker) position(file string, w state.Write) int32 {
	task, listed := t.graph.Task(w.Task)
	if !listed || !t.tracks(task) {
		return foreign
	}
	names := slices.ContainsFunc(t.uses(task), func(use workflow.PathUse) bool { return covers(use, file) })
	if !names && !t.task(task).Command.InPlace.Incomplete {
		return foreign
	}
	return task
}

// madeBy reports whether a write is an own one, and its task names the file with such an access.
func (t *Tracker) madeBy(file string, w state.Write, is func(workflow.Access) bool) bool {
	task, listed := t.graph.Task(w.Task)
	return listed && slices.ContainsFunc(t.uses(task), func(use workflow.PathUse) bool {
		return is(use.Access) && covers(use, file)
	})
}

// isAppend reports whether a write only added bytes, starting at its Size.
func (t *Tracker) isAppend(file string, w state.Write) bool {
	return w.Undo == state.Truncate || w.Undo == state.Remove && t.madeBy(file, w, workflow.Access.OnlyAppends)
}

// A place says where a write belongs in the list. A foreign write counts with the own write before it.
type place struct {
	task      int32
	isForeign bool
}

// places has an entry for each write to a file. Whoever changes earlier writes must call setWrites.
func (t *Tracker) places(file string) []place {
	h := t.files[file]
	places := t.placed[h]
	for i := len(places); i < len(h.Writes); i++ {
		p := place{task: t.position(file, h.Writes[i])}
		p.isForeign = p.task == foreign
		if p.isForeign && i > 0 {
			p.task = places[i-1].task
		}
		places = append(places, p)
	}
	t.placed[h] = places
	return places[:len(h.Writes)]
}

func (t *Tracker) setWrites(h *state.FileHistory, writes []state.Write) {
	h.Writes = writes
	delete(t.placed, h)
}

// firstWriteFrom is the index of the first write by a task or a later one, or else of the next to come.
func (t *Tracker) firstWriteFrom(task int32, file string) int {
	places := t.places(file)
	if planned := t.rewinds[file]; planned != nil {
		places = places[:planned.keep] // the others may be out of order
	}
	first, _ := slices.BinarySearchFunc(places, task, func(p place, task int32) int { return int(p.task - task) })
	return first
}

// firstUndoable is the index of the first write that the list may undo. The foreign writes before it
// made an input of the list.
func (t *Tracker) firstUndoable(file string) int {
	if t.makesAnew(file) {
		return 0
	}
	places := t.places(file)
	if first := slices.IndexFunc(places, func(p place) bool { return !p.isForeign }); first >= 0 {
		return first
	}
	return len(places)
}

// makesAnew reports whether the first line to use a file writes it without regard to what it held.
func (t *Tracker) makesAnew(file string) bool {
	for _, u := range t.usersOf(file) {
		if u.path == file || u.access.Writes() {
			return u.path == file && u.access.StartsAnew()
		}
	}
	return false
}

// standing marks the foreign writes to a file that stay. Among own writes only an append can, and only
// while no line before it does away with what the file held.
func (t *Tracker) standing(file string) []bool {
	writes := t.files[file].Writes
	stands := make([]bool, len(writes))
	cleared := t.makesAnew(file)
	for i, p := range t.places(file) {
		if p.isForeign {
			stands[i] = !cleared && (p.task == foreign || writes[i].Undo == state.Truncate)
		} else if !t.madeBy(file, writes[i], workflow.Access.BuildsOn) {
			cleared = true
		}
	}
	return stands
}

// firstMisplaced is the index of the first write that is out of the list's order, or foreign and not to stay.
func (t *Tracker) firstMisplaced(file string) int {
	stands := t.standing(file)
	misplaced := len(stands)
	next := t.count()
	for i, p := range slices.Backward(t.places(file)) {
		if stands[i] {
			continue
		}
		if p.isForeign || p.task >= next {
			misplaced = i
		} else {
			next = p.task
		}
	}
	return misplaced
}

// isReproducible reports whether the list can make a file again as it is now.
func (t *Tracker) isReproducible(file string, now status) bool {
	h := t.files[file]
	if h == nil || h.Stamp != now.stamp {
		return false
	}
	for i, p := range slices.Backward(t.places(file)) {
		if p.isForeign {
			return false
		}
		if h.Writes[i].Undo == state.Remove || h.Writes[i].Undo == state.Restore {
			return true
		}
	}
	return false
}

// hasConsumedInput reports whether a line has removed a file that the list cannot make. What lines made
// of that file, directly or not, may now be the only copy of its data.
func (t *Tracker) hasConsumedInput() bool {
	isRemoval := func(w state.Write) bool { return w.Stamp == absent && w.Undo == state.Irreversible }
	for file, h := range t.files {
		if h.Origin == folder || !slices.ContainsFunc(h.Writes, isRemoval) {
			continue
		}
		if h.Origin != absent || t.places(file)[0].isForeign {
			return true
		}
	}
	return false
}

// Writers names the tasks whose writes a file holds, in order, with "" for an append by something else.
// edited means that it has been changed since. The path is as in a workflow.PathUse.
func (t *Tracker) Writers(path string) (ids []string, edited bool) {
	h := t.files[path]
	if h == nil || len(h.Writes) == 0 {
		return nil, false
	}
	for _, w := range h.Writes {
		ids = append(ids, w.Task)
	}
	return ids, stat(path).stamp != h.Stamp
}

// IsUsed reports whether any task uses a file in place.
func (t *Tracker) IsUsed(path string) bool { return t.usersOf(path) != nil }
