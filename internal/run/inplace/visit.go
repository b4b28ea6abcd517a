package inplace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// A visit is one attempt's use of its files.
type visit struct {
	*Journal
	index int32
	id    string
	// before is how it found the files of each use.
	before map[workflow.PathUse]map[string]status
	saw    string
	// prepared holds the writes for which a way to undo them has been made ready, by file.
	prepared map[string]state.Write
	// appending holds the files whose history already ends with this attempt's write.
	appending map[string]bool
}

func (j *Journal) newVisit(task int32) *visit {
	v := &visit{
		Journal: j, index: task, id: j.task(task).ID,
		before: map[workflow.PathUse]map[string]status{}, prepared: map[string]state.Write{},
		appending: map[string]bool{},
	}
	for _, use := range v.watched() {
		v.before[use] = j.survey(use)
	}
	v.noteVersions()
	return v
}

func (v *visit) noteVersions() {
	v.saw = v.sum(v.index, func(use workflow.PathUse) map[string]status { return v.before[use] }, v.latest)
}

// watched lists the uses, with the surest writes first.
func (v *visit) watched() []workflow.PathUse {
	uses := slices.Clone(v.uses(v.index))
	slices.SortStableFunc(uses, func(a, b workflow.PathUse) int { return int(b.Access) - int(a.Access) })
	if v.task(v.index).Command.InPlace.Incomplete {
		uses = append(uses, v.allPaths...)
	}
	return uses
}

// prepare sees to it that the task appends nothing twice, and overwrites nothing of the user's.
func (v *visit) prepare() error {
	for _, use := range v.watched() {
		if use.Access.Extends() && len(v.before[use]) == 0 {
			// Were the run killed, the next must not take a new file for the user's.
			v.appending[use.Path] = v.record(use.Path, status{}, state.Write{Task: v.id, Undo: state.Remove}) != nil
		}
		for file, now := range v.before[use] {
			if err := v.prepareFile(use, file, now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *visit) prepareFile(use workflow.PathUse, file string, now status) error {
	if use.Access != workflow.Appends {
		awaitTick(now)
	}
	_, done := v.prepared[file]
	withinFolder := strings.Count(file, "/") != strings.Count(use.Path, "/")
	switch {
	case done || v.appending[file] || withinFolder || !now.regular:
		return nil
	case use.Access == workflow.Appends:
		return v.prepareAppend(file, now)
	case !mayDestroy(use.Access) || v.isReproducible(file, now):
		return nil
	case use.Access == workflow.Replaces:
		return v.makeRoom(file, now)
	}
	// The program may read the file, or leave it alone, so it stays where it is.
	aside, err := store.AsidePath(file)
	if err == nil {
		err = copyStart(file, aside, now.size)
	}
	if err != nil {
		return fmt.Errorf("%s may be overwritten, and no copy of it can be kept: %w", file, err)
	}
	v.prepared[file] = v.restoring(file, aside)
	return nil
}

func (v *visit) restoring(file, aside string) state.Write {
	return state.Write{Task: v.id, Undo: state.Restore, Copy: strings.TrimPrefix(aside, path.Dir(file)+"/")}
}

func (v *visit) prepareAppend(file string, now status) error {
	if h := v.files[file]; h != nil && v.firstWriteFrom(v.index, file) < len(h.Writes) {
		return fmt.Errorf("it would append to %s twice; run again to take back what it appended", file)
	}
	isUsers := !v.isReproducible(file, now)
	h := v.record(file, now, state.Write{Task: v.id, Undo: state.Truncate, Size: now.size})
	if h == nil {
		return nil
	}
	v.appending[file] = true
	h.Added = store.Ref{}
	startsAppends := len(h.Writes) == 1 || h.Writes[len(h.Writes)-2].Undo != state.Truncate
	if !isUsers || !startsAppends {
		return nil
	}
	var err error
	h.Base, err = sumPart(context.Background(), file, 0, now.size)
	return err
}

// makeRoom moves aside a file that > is about to overwrite.
func (v *visit) makeRoom(file string, now status) error {
	if now.size == 0 || v.isPublished(context.Background(), file) {
		return nil
	}
	aside, err := v.setAside(file, "was not written by a run")
	if err != nil {
		return err
	}
	if v.usersOf(file)[0].task < v.index || v.files[file] != nil && len(v.files[file].Writes) > 0 {
		v.prepared[file] = v.restoring(file, aside) // earlier lines need it back if they run again
		return nil
	}
	for _, files := range v.before {
		delete(files, file)
	}
	v.noteVersions()
	return nil
}

// record adds a write to the history of a file that was as before. It returns nil if something else
// has changed the file since the last write, which the next assessment must still find.
func (v *visit) record(file string, before status, w state.Write) *state.FileHistory {
	h := v.files[file]
	switch {
	case h == nil, h.Stamp != before.stamp && len(h.Writes) == 0:
		h = &state.FileHistory{Origin: before.stamp, Stamp: before.stamp}
		v.files[file] = h
	case h.Stamp != before.stamp:
		return nil
	}
	h.Writes = append(h.Writes, w)
	v.unsaved[file] = true
	return h
}

// A change is a file that is not as the task found it.
type change struct {
	use           workflow.PathUse
	file          string
	before, after status
}

// conclude records the task's writes. It returns the paths that its command left open, and it wrote.
func (v *visit) conclude() (wrote []string) {
	changes := v.changes()
	// What a task makes of a file that it takes from the user, as with mv or gzip, cannot be made again.
	consumed := slices.ContainsFunc(changes, func(c change) bool {
		return c.before.regular && c.after.stamp == absent && !v.isReproducible(c.file, c.before)
	})
	for _, c := range changes {
		isGuess := c.use.Access == workflow.LikelyReads || c.use.Access == workflow.MayWrite
		madeFolder := c.use.Access == workflow.Overwrites && c.file == c.use.Path && c.after.stamp == folder
		if (isGuess || madeFolder) && slices.Contains(v.uses(v.index), c.use) {
			wrote = append(wrote, v.root.relative(c.use.Path))
		}
		v.announce(c, isGuess)
		v.recordChange(c, consumed)
	}
	for file, w := range v.prepared {
		discard(copyOf(file, w))
	}
	return wrote
}

// changes takes a change as the task's, unless it only reads the file.
func (v *visit) changes() (changes []change) {
	listed := map[string]bool{}
	for _, use := range v.watched() {
		if use.Access == workflow.Reads {
			continue
		}
		before := v.before[use]
		after := v.survey(use)
		for file := range before {
			after[file] = look(file)
		}
		if use.Access.Extends() || use.Access == workflow.Replaces {
			after[use.Path] = look(use.Path)
		}
		for file, now := range after {
			// A file that was left when its write was undone is the task's again.
			leftOver := use.Access != workflow.LikelyReads && now.stamp != absent && v.latest(file, now) == absent
			changed := now.stamp != before[file].stamp || leftOver || v.appending[file]
			if changed && !listed[file] {
				listed[file] = true
				changes = append(changes, change{use, file, before[file], now})
			}
		}
	}
	return changes
}

func (v *visit) announce(c change, isGuess bool) {
	name := v.root.relative(c.file)
	w, copied := v.prepared[c.file]
	switch {
	case copied && c.use.Access != workflow.Replaces:
		v.notice(fmt.Sprintf("%s was not written by a run, so a copy from before line %d changed it is in %s",
			name, v.task(v.index).Line, v.root.relative(copyOf(c.file, w))))
	case isGuess && c.before.regular && v.files[c.file] == nil:
		v.notice(fmt.Sprintf("%s changed while line %d ran, which is taken as that line's work; if you edited it, "+
			"run again with --force %s", name, v.task(v.index).Line, v.id))
	}
}

func (v *visit) recordChange(c change, consumed bool) {
	w, prepared := v.prepared[c.file]
	delete(v.prepared, c.file)
	isNew := v.latest(c.file, c.before) == absent
	named := c.file == c.use.Path || c.use.Access >= workflow.Overwrites
	switch {
	case v.appending[c.file]:
		h := v.files[c.file]
		w = h.Writes[len(h.Writes)-1]
		h.Writes = h.Writes[:len(h.Writes)-1]
		if w.Undo == state.Truncate && c.after.size < c.before.size {
			w.Undo = state.Irreversible
		}
	case prepared, consumed:
	case c.use.Access == workflow.Replaces && !v.isReproducible(c.file, c.before), isNew && named:
		w.Undo = state.Remove
	case isNew:
		w.Undo = state.Leave
	}
	w.Task, w.Stamp = v.id, c.after.stamp
	if h := v.record(c.file, c.before, w); h != nil {
		h.Stamp = c.after.stamp
	}
}
