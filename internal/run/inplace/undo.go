package inplace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// undoing returns the first of some writes, with what it takes to undo them all.
func undoing(file string, writes []state.Write) state.Write {
	first := writes[0]
	switch first.Undo {
	case state.Restore:
		if !look(copyOf(file, first)).regular {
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

// A former is the version of a file that was moved aside to undo writes. It may be the only copy, if
// an input has been deleted since, so it stays until the file has been written again.
type former struct{ file, aside string }

// undoAll takes files back as Assess has planned.
func (j *Journal) undoAll(ctx context.Context) error {
	files := slices.Sorted(maps.Keys(j.rewinds))
	slices.Reverse(files) // a folder comes after what it holds
	for _, file := range files {
		if err := j.undo(ctx, file, *j.rewinds[file]); err != nil {
			return fmt.Errorf("%s cannot be put back as it was before lines wrote it: %w", file, err)
		}
	}
	j.rewinds = nil
	return nil
}

func (j *Journal) undo(ctx context.Context, file string, r rewind) (err error) {
	h := j.files[file]
	now := look(file)
	for _, w := range h.Writes[r.keep:] {
		j.revoke(w.Task)
	}
	restored := false
	if r.edited || now.stamp != h.Stamp {
		err = j.separateEdit(ctx, file, now)
	} else {
		restored, err = j.takeBack(file, undoing(file, h.Writes[r.keep:]), now)
	}
	if err != nil {
		return err
	}
	h.Stamp = look(file).stamp
	h.Writes = h.Writes[:r.keep]
	h.Added = store.Ref{}
	if !restored {
		h.Origin, h.Writes = h.Stamp, nil
	}
	return nil
}

// revoke is for a task that has left the list too, since it may come back.
func (j *Journal) revoke(id string) {
	if record, recorded := j.tasks[id]; recorded {
		record.Saw = ""
		j.tasks[id] = record
	}
}

// takeBack reports whether the file counts as the version from before the write.
func (j *Journal) takeBack(file string, w state.Write, now status) (restored bool, err error) {
	switch {
	case w.Undo == state.Irreversible, w.Undo == state.Leave:
		return w.Undo == state.Leave, nil
	case now.stamp == folder:
		_ = os.Remove(file) // it stays if it holds other files
		return true, nil
	case w.Undo == state.SetAside && now.stamp != absent:
		_, err = j.setAside(file, "may hold more than the list appended to it")
		return true, err
	}
	var aside string
	if now.stamp != absent {
		aside, err = j.keepFormer(file)
	}
	switch {
	case err != nil:
	case w.Undo == state.Restore:
		err = os.Rename(copyOf(file, w), file)
		discard(path.Dir(copyOf(file, w)))
	case w.Undo == state.Truncate && w.Copy != "":
		err = copyStart(copyOf(file, w), file, w.Size)
	case w.Undo == state.Truncate:
		err = copyStart(aside, file, w.Size)
	}
	return true, err
}

// keepFormer moves a file out of the way, and out of any folder that is to go too.
func (j *Journal) keepFormer(file string) (aside string, err error) {
	top := file
	for j.rewinds[path.Dir(top)] != nil {
		top = path.Dir(top)
	}
	aside, err = store.AsidePath(top)
	if err != nil {
		return "", err
	}
	aside += strings.TrimPrefix(file, top)
	if err := os.MkdirAll(path.Dir(aside), 0o777); err != nil {
		return "", err
	}
	lastWriter := int32(outside)
	for _, u := range j.usersOf(file) {
		if u.access.Writes() {
			lastWriter = u.task
		}
	}
	j.formers[lastWriter] = append(j.formers[lastWriter], former{file, aside})
	return aside, os.Rename(file, aside)
}

// dropFormers is for a task that has succeeded.
func (j *Journal) dropFormers(task int32) {
	j.formers[task] = slices.DeleteFunc(j.formers[task], func(f former) bool {
		h := j.files[f.file]
		writtenAgain := len(h.Writes) > 0 || h.Stamp != absent
		if writtenAgain {
			discard(f.aside)
		}
		return writtenAgain
	})
}

// separateEdit deals with a file that both tasks and something else have written. What it leaves
// under the name counts as the user's.
func (j *Journal) separateEdit(ctx context.Context, file string, now status) error {
	const cause = "was not as a run had written it"
	h := j.files[file]
	own := h.Writes[j.firstOwnWrite(file, j.usersOf(file)):]
	if len(own) == 0 || now.stamp == absent || now.stamp == folder {
		return nil
	}
	switch own[0].Undo {
	case state.Remove, state.SetAside:
		_, err := j.setAside(file, cause)
		return err
	case state.Truncate:
		size := sizeBeforeAppends(ctx, file, h, now.size)
		if size == now.size {
			return nil
		}
		aside, err := j.setAside(file, cause)
		if err != nil {
			return err
		}
		return copyStart(aside, file, size)
	}
	return nil
}

// sizeBeforeAppends is how much of an edited file is the user's: what precedes the bytes that tasks
// appended, or else what the file held at first, or else all of it.
func sizeBeforeAppends(ctx context.Context, file string, h *state.FileHistory, size int64) int64 {
	holds := func(part store.Ref, offset int64) bool {
		found, err := sumPart(ctx, file, offset, part.Size)
		return err == nil && found == part
	}
	switch {
	case h.Added.Size > 0 && h.Added.Size <= size && holds(h.Added, size-h.Added.Size):
		return size - h.Added.Size
	case holds(h.Base, 0):
		return h.Base.Size
	}
	return size
}

func (j *Journal) setAside(file, cause string) (string, error) {
	aside, err := store.SetAside(file)
	if err == nil {
		j.notice(fmt.Sprintf("%s %s, so it was moved aside to %s", j.root.relative(file), cause, j.root.relative(aside)))
	}
	return aside, err
}

// isReproducible reports whether the list can make a file again as it is now, so that none of it is
// only the user's.
func (t *Tracker) isReproducible(file string, now status) bool {
	h := t.files[file]
	if h == nil || h.Stamp != now.stamp {
		return false
	}
	return slices.ContainsFunc(h.Writes, func(w state.Write) bool {
		return (w.Undo == state.Remove || w.Undo == state.Restore) && t.position(file, w) != outside
	})
}

// mayDestroy reports whether a use is known to write over what a file holds.
func mayDestroy(access workflow.Access) bool {
	return access >= workflow.Edits && access != workflow.Appends
}
