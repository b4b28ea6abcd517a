package inplace

import (
	"context"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// An attempt is one run of a task, as far as its files go.
type attempt struct {
	*Journal
	index int32
	id    string
	// before is how it found the files of each use, and found is their fingerprint.
	before map[workflow.PathUse]map[string]status
	found  string
	// prepared holds the writes for which a way to undo them has been made ready, by file.
	prepared map[string]state.Write
	// appending holds the files whose history already ends with this attempt's write.
	appending map[string]bool
	spares    spareCopies
}

func (j *Journal) newAttempt(task int32) *attempt {
	a := &attempt{
		Journal: j, index: task, id: j.task(task).ID,
		before: map[workflow.PathUse]map[string]status{}, prepared: map[string]state.Write{},
		appending: map[string]bool{},
	}
	for _, use := range a.watched() {
		a.before[use] = j.survey(use)
	}
	a.takeFingerprint()
	return a
}

func (a *attempt) line() int { return a.task(a.index).Line }

func (a *attempt) takeFingerprint() {
	a.found = a.fingerprint(a.index, func(use workflow.PathUse) map[string]status { return a.before[use] }, a.latest)
}

// surestFirst decides which use a file counts under, if a task has several that cover it.
var surestFirst = []workflow.Access{
	workflow.Replaces, workflow.AppendsAndEdits, workflow.ReadsAndAppends, workflow.Appends, workflow.Overwrites,
	workflow.Edits, workflow.Removes, workflow.SeenToWrite, workflow.MayWrite, workflow.MakesFolder,
	workflow.LikelyReads, workflow.UsesAsScratch, workflow.Reads,
}

// watched lists the uses, with the surest writes first.
func (a *attempt) watched() []workflow.PathUse {
	uses := slices.Clone(a.uses(a.index))
	slices.SortStableFunc(uses, func(x, y workflow.PathUse) int {
		return slices.Index(surestFirst, x.Access) - slices.Index(surestFirst, y.Access)
	})
	if a.task(a.index).Command.InPlace.Incomplete {
		uses = append(uses, a.allPaths...)
	}
	return uses
}

// record adds a write to the history of a file that was as before. It returns nil if something else
// has changed the file since the last write, which the next assessment must still find.
func (a *attempt) record(file string, before status, w state.Write) *state.FileHistory {
	h := a.files[file]
	switch {
	case h == nil, h.Stamp != before.stamp && len(h.Writes) == 0:
		h = &state.FileHistory{Origin: before.stamp, Stamp: before.stamp}
		a.files[file] = h
	case h.Stamp != before.stamp:
		return nil
	}
	h.Writes = append(h.Writes, w)
	h.Content = store.Ref{}
	a.unsaved[file] = true
	return h
}

// A change is a file that is not as the task found it.
type change struct {
	use           workflow.PathUse
	file          string
	before, after status
}

// recordChanges records the task's writes. It returns the paths that it wrote although its words do not say so.
func (a *attempt) recordChanges() (wrote []string) {
	changes := a.changes()
	// What a task makes of a file that it takes from the user, as with mv or gzip, cannot be made again.
	consumed := slices.ContainsFunc(changes, func(c change) bool {
		return c.before.regular && c.after.stamp == absent && !a.isReproducible(c.file, c.before)
	})
	for _, c := range changes {
		madeFolder := c.use.Access == workflow.Overwrites && c.file == c.use.Path && c.after.stamp == folder
		if (c.use.Access.IsGuess() || madeFolder) && slices.Contains(a.uses(a.index), c.use) {
			wrote = append(wrote, a.root.relative(c.use.Path))
			a.checkRace(c)
		}
		a.announce(c)
		a.recordChange(c, consumed)
	}
	for file, w := range a.prepared {
		discard(copyOf(file, w))
	}
	a.spares.discard()
	return wrote
}

// changes takes a change as the task's, unless it only reads the file.
func (a *attempt) changes() (changes []change) {
	listed := map[string]bool{}
	for _, use := range a.watched() {
		if use.Access == workflow.Reads || use.Access == workflow.UsesAsScratch {
			continue
		}
		before := a.before[use]
		after := a.survey(use)
		for file := range before {
			after[file] = stat(file)
		}
		if use.Access.Extends() || use.Access == workflow.Replaces {
			after[use.Path] = stat(use.Path)
		}
		for file, now := range after {
			// A file that was left when its write was undone is the task's again.
			leftOver := use.Access != workflow.LikelyReads && now.stamp != absent && a.latest(file, now) == absent
			changed := now.stamp != before[file].stamp || leftOver || a.appending[file]
			if changed && !listed[file] {
				listed[file] = true
				changes = append(changes, change{use, file, before[file], now})
			}
		}
	}
	return changes
}

// checkRace notes a file that was taken for an input, if lines that read it were free to run meanwhile.
func (a *attempt) checkRace(c change) {
	if c.use.Access != workflow.LikelyReads || isWithinFolder(c.use, c.file) || c.after.stamp == folder {
		return
	}
	isOtherReader := func(u user) bool { return u.task != a.index && !u.access.Writes() }
	if slices.ContainsFunc(a.usersOf(c.file), isOtherReader) {
		a.races[c.file] = a.index
	}
}

// announce tells the user of a change to a file of theirs.
func (a *attempt) announce(c change) {
	name := a.root.relative(c.file)
	kept := a.keptCopy(c)
	if kept != "" {
		a.notice(fmt.Sprintf("%s is not this list's own work, so a copy from before line %d changed it is in %s",
			name, a.line(), a.root.relative(kept)))
	}
	_, prepared := a.prepared[c.file]
	if prepared || !c.before.regular || a.files[c.file] != nil {
		return
	}
	if c.use.Access.IsGuess() {
		a.notice(fmt.Sprintf("%s changed while line %d ran, which is taken as that line's work; if you edited it, "+
			"run again with --force %s", name, a.line(), a.id))
	}
	if a.spares.skipped[c.file] && c.after.regular {
		a.notice(fmt.Sprintf("line %d changed %s, and no copy of it could be kept beforehand", a.line(), name))
	}
}

// keptCopy returns the path of a copy from before a change, or "" if there is none to announce.
func (a *attempt) keptCopy(c change) string {
	if w, prepared := a.prepared[c.file]; prepared && c.use.Access != workflow.Replaces {
		return copyOf(c.file, w)
	}
	spare := a.spares.paths[c.file]
	if spare == "" || sameContent(context.Background(), c.file, spare) {
		return ""
	}
	return a.spares.keep(c.file)
}

func (a *attempt) recordChange(c change, consumed bool) {
	w, prepared := a.prepared[c.file]
	delete(a.prepared, c.file)
	if a.appending[c.file] {
		h := a.files[c.file]
		w = h.Writes[len(h.Writes)-1]
		h.Writes = h.Writes[:len(h.Writes)-1]
		if w.Undo == state.Truncate && c.after.size < c.before.size {
			w.Undo = state.Irreversible
		}
	} else if !prepared && !consumed {
		w.Undo = a.undoWithoutCopy(c)
	}
	w.Task = a.id
	w.Stamp = c.after.stamp
	h := a.record(c.file, c.before, w)
	if h != nil {
		h.Stamp = c.after.stamp
	}
}

// undoWithoutCopy is the way to undo a change for which nothing was made ready.
func (a *attempt) undoWithoutCopy(c change) state.Undo {
	isNew := a.latest(c.file, c.before) == absent
	isNamed := c.file == c.use.Path || c.use.Access.Creates()
	wasMovedAside := c.use.Access == workflow.Replaces && !a.isReproducible(c.file, c.before)
	switch {
	case wasMovedAside, isNew && isNamed:
		return state.Remove
	case isNew:
		return state.Leave
	}
	return state.Irreversible
}
