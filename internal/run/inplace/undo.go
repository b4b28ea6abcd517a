package inplace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// undoing returns the first of some writes, with what it takes to undo them all.
func undoing(file string, writes []state.Write) state.Write {
	first := writes[0]
	switch first.Undo {
	case state.Restore:
		if !stat(copyOf(file, first)).regular {
			first.Undo = state.Irreversible
		}
	case state.Truncate:
		// The file must start as it did then, or else a copy from before it was edited.
		next := slices.IndexFunc(writes, func(w state.Write) bool { return w.Undo != state.Truncate })
		if next < 0 {
			break
		}
		first.Copy = writes[next].Copy
		if undoing(file, writes[next:]).Undo != state.Restore {
			first.Undo = state.Irreversible
		}
	}
	return first
}

func copyOf(file string, w state.Write) string { return path.Join(path.Dir(file), w.Copy) }

// undoAll takes files back as Assess has planned.
func (j *Journal) undoAll(ctx context.Context) error {
	j.backups.keepAll = j.hasConsumedInput()
	files := slices.Sorted(maps.Keys(j.rewinds))
	slices.Reverse(files) // a folder comes after what it holds
	var refusals errlist.List
	for _, file := range files {
		err := j.undo(ctx, file, *j.rewinds[file])
		if _, refused := errors.AsType[repeatError](err); refused {
			refusals.Add(err)
		} else if err != nil {
			return fmt.Errorf("%s cannot be put back as it was before lines wrote it: %w", file, err)
		}
	}
	j.rewinds = nil
	return refusals.Err()
}

// A repeatError stops one run, since a line might do its work on a file twice. The file's history is
// dropped, so the next run takes the file as it then is.
type repeatError struct{ error }

// refuseRepeat is for a write that cannot be undone. It returns nil if making it again does no harm.
func (j *Journal) refuseRepeat(file string, w state.Write, cause string) error {
	if stat(file).size == 0 || !j.madeBy(file, w, workflow.Access.BuildsOn) {
		return nil
	}
	text := fmt.Sprintf("%s %s, so what this line did to it cannot be undone and might be done twice; "+
		"make the file what the line should start from, and run again", j.root.relative(file), cause)
	if w.Undo == state.Restore && stat(copyOf(file, w)).regular {
		text += " (a copy from before the line is in " + j.root.relative(copyOf(file, w)) + ")"
	}
	return repeatError{j.graph.Workflow.Fault(j.task(j.position(file, w)), text)}
}

func (j *Journal) undo(ctx context.Context, file string, r rewind) error {
	h := j.files[file]
	now := stat(file)
	for _, w := range h.Writes[r.keep:] {
		j.revoke(w.Task)
	}
	var err error
	undoable := h.Writes[j.firstUndoable(file):]
	edited := r.edited || now.stamp != h.Stamp
	switch {
	case edited && len(undoable) > 0:
		err = j.separateEdit(ctx, file, undoable[0], now)
	case r.irreversible && len(undoable) > 0:
		err = j.refuseRepeat(file, undoable[0], "has no copy from before the lines changed it")
	case !edited && !r.irreversible:
		return j.takeBack(file, r.keep, now)
	}
	if _, refused := errors.AsType[repeatError](err); err == nil || refused {
		j.dropHistory(file)
	}
	return err
}

// dropHistory makes a file count as the user's, as it is now.
func (j *Journal) dropHistory(file string) {
	stamp := stat(file).stamp
	j.files[file] = &state.FileHistory{Origin: stamp, Stamp: stamp}
}

// revoke is for a task that has left the list too, since it may come back.
func (j *Journal) revoke(id string) {
	if record, recorded := j.tasks[id]; recorded {
		record.Fingerprint = ""
		j.tasks[id] = record
	}
}

// takeBack undoes the writes to a file from the given index on, except for the foreign appends that stay.
func (j *Journal) takeBack(file string, keep int, now status) error {
	h := j.files[file]
	w := undoing(file, h.Writes[keep:])
	var kept []state.Write
	var err error
	switch {
	case w.Undo == state.Irreversible:
		return errors.New("the copy that was kept of it is gone; run again")
	case w.Undo == state.Leave:
		if slices.ContainsFunc(j.places(file)[keep:], func(p place) bool { return p.isForeign }) {
			j.dropHistory(file)
			return nil
		}
	case now.stamp == folder:
		_ = os.Remove(file) // it stays if it holds other files
	case w.Undo == state.SetAside && now.stamp != absent:
		_, err = j.setAside(file, "may hold more than the list appended to it")
	default:
		kept, err = j.rebuild(file, keep, now)
	}
	if err != nil {
		return err
	}
	h.Stamp = stat(file).stamp
	h.Content = store.Ref{}
	j.setWrites(h, append(h.Writes[:keep], kept...))
	return nil
}

// rebuild moves a file to a backup, and puts in its place what it held before the write with the given
// index. It adds the later foreign appends that stay, and returns them.
func (j *Journal) rebuild(file string, keep int, now status) (kept []state.Write, err error) {
	writes := j.files[file].Writes
	w := undoing(file, writes[keep:])
	if now.stamp == absent {
		return nil, restore(file, w, "")
	}
	b, err := j.moveToBackup(file)
	if err != nil {
		return nil, err
	}
	if err := restore(file, w, b.path); err != nil {
		return nil, err
	}
	// An append can be found in the backup only if nothing but appends came after it.
	firstIntact := len(writes)
	for firstIntact > keep && writes[firstIntact-1].Undo == state.Truncate {
		firstIntact--
	}
	stands := j.standing(file)
	for i := keep; i < len(writes); i++ {
		if !stands[i] || i < firstIntact {
			b.irreplaceable = b.irreplaceable || j.places(file)[i].isForeign
			continue
		}
		end := now.size
		if i+1 < len(writes) {
			end = writes[i+1].Size
		}
		again := writes[i]
		again.Size = stat(file).size
		if err := appendPart(b.path, file, writes[i].Size, end-writes[i].Size); err != nil {
			return nil, err
		}
		again.Stamp = stat(file).stamp
		kept = append(kept, again)
	}
	return kept, nil
}

// restore puts under a free name what it held before a write, given the backup of what it held after.
func restore(file string, w state.Write, backup string) error {
	switch {
	case w.Undo == state.Restore:
		defer discard(path.Dir(copyOf(file, w)))
		return os.Rename(copyOf(file, w), file)
	case w.Undo == state.Truncate && w.Copy != "":
		return copyStart(copyOf(file, w), file, w.Size)
	case w.Undo == state.Truncate:
		return copyStart(backup, file, w.Size)
	}
	return nil
}

// separateEdit deals with a file that both tasks and something else have written, given the first write
// to undo. What it leaves under the name counts as the user's.
func (j *Journal) separateEdit(ctx context.Context, file string, first state.Write, now status) error {
	const cause = "was not as a run had written it"
	if now.stamp == absent || now.stamp == folder {
		return nil
	}
	base := j.files[file].Base
	startsWithBase := first.Undo == state.Truncate && base.Size == first.Size && holdsAt(ctx, file, 0, base)
	isOriginal := first.Undo == state.Restore && sameContent(ctx, file, copyOf(file, first))
	switch {
	case first.Undo == state.Remove, first.Undo == state.SetAside:
		_, err := j.setAside(file, cause)
		return err
	case isOriginal, startsWithBase && now.size == base.Size:
		return nil
	case startsWithBase:
		aside, err := j.setAside(file, cause)
		if err != nil {
			return err
		}
		return copyStart(aside, file, base.Size)
	}
	return j.refuseRepeat(file, first, "was changed by something else")
}

func (j *Journal) setAside(file, cause string) (string, error) {
	aside, err := store.SetAside(file)
	if err != nil {
		return "", err
	}
	j.notice(fmt.Sprintf("%s %s, so it was moved aside to %s", j.root.relative(file), cause, j.root.relative(aside)))
	return aside, nil
}
