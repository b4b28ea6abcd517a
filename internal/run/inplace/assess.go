package inplace

import (
	"maps"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// A rewind takes a file back to an earlier version.
type rewind struct {
	// keep is how many of its writes stay.
	keep int
	// edited means that something else has changed it since a run left it.
	edited bool
}

// An assessment finds the tasks that must run because of their files. It changes no file.
type assessment struct {
	*snapshot
	due []bool
	// queue holds the due tasks whose consequences have not been followed.
	queue []int32
}

// Assess forces the tasks of an assessed ledger whose files have changed, and all that must run with them.
func (t *Tracker) Assess() {
	t.rewinds = map[string]*rewind{}
	if t.idle() {
		return
	}
	a := &assessment{snapshot: t.snapshot(), due: make([]bool, t.count())}
	for _, file := range slices.Sorted(maps.Keys(t.files)) {
		a.checkFile(file)
	}
	for task := range t.count() {
		a.checkTask(task)
	}
	for a.followLedger() {
		for len(a.queue) > 0 {
			task := a.queue[0]
			a.queue = a.queue[1:]
			a.spread(task)
		}
		t.ledger.Assess()
	}
}

// idle reports whether no task uses files in place, or has done so.
func (t *Tracker) idle() bool { return t.results == "" && len(t.tasks) == 0 }

func (a *assessment) force(task int32, cause string) {
	if !a.due[task] {
		a.due[task] = true
		a.ledger.Force(task, cause)
		a.queue = append(a.queue, task)
	}
}

// followLedger takes on the tasks that the ledger may run, since their writes must be undone before the
// run starts. It reports whether any task's consequences are still to be followed.
func (a *assessment) followLedger() bool {
	for task := range a.count() {
		if a.tracks(task) && a.ledger.Tasks[task].Left() {
			a.force(task, a.ledger.Tasks[task].Why)
		}
	}
	return len(a.queue) > 0
}

func (a *assessment) checkTask(task int32) {
	record, recorded := a.tasks[a.task(task).ID]
	switch {
	case a.due[task] || a.ledger.Tasks[task].Left():
	case !a.tracks(task):
		if recorded {
			a.force(task, "it no longer uses the files that it did")
		}
	case task >= a.firstIncomplete:
		a.force(task, "not all the files of "+a.task(a.firstIncomplete).ID+" are known")
	case record.Saw != a.expected(task):
		a.force(task, "a file or a variable that it names has changed")
	}
	for _, use := range a.uses(task) {
		if use.Access == workflow.MakesFolder && len(a.filesOf(use)) == 0 {
			a.force(task, use.Path+" is gone")
		}
	}
}

func (a *assessment) checkFile(file string) {
	h := a.files[file]
	users := a.usersOf(file)
	if len(users) == 0 || len(h.Writes) == 0 {
		return
	}
	first := a.firstOwnWrite(file, users)
	if now := look(file); now.stamp != h.Stamp {
		cause := " was changed by something else"
		if now.stamp == absent {
			cause = " is gone"
		}
		a.rewinds[file] = &rewind{edited: true}
		if first < len(h.Writes) && h.Origin == absent && (now.stamp == absent || h.Writes[first].Undo == state.Remove) {
			a.forceUsers(file, a.position(file, h.Writes[first]), cause)
		} else {
			a.forceUsers(file, 0, cause)
		}
		return
	}
	a.rewind(file, a.firstMisplaced(file, first), " holds the work of a line that was changed, moved or removed")
}

// firstMisplaced is the index of the first write, from start on, that the list would not make next.
func (a *assessment) firstMisplaced(file string, start int) int {
	writes := a.files[file].Writes
	misplaced := len(writes)
	next := a.count()
	for i := len(writes) - 1; i >= start; i-- {
		position := a.position(file, writes[i])
		if position == outside || position >= next {
			misplaced = i
		} else {
			next = position
		}
	}
	return misplaced
}

// firstOwnWrite passes over the writes of lines that have left the list, if the remaining lines need the
// file that those made. It then counts as an input.
func (t *Tracker) firstOwnWrite(file string, users []user) int {
	writes := t.files[file].Writes
	if t.makesAnew(file, users) {
		return 0
	}
	written := slices.ContainsFunc(users, func(u user) bool { return u.access >= workflow.Edits })
	for i, w := range writes {
		adds := w.Undo == state.Truncate || w.Undo == state.Restore
		if t.position(file, w) != outside || adds && written {
			return i
		}
	}
	return len(writes)
}

// makesAnew reports whether the first line to name a file does without what other lines left in it.
func (t *Tracker) makesAnew(file string, users []user) bool {
	first := slices.IndexFunc(users, func(u user) bool { return u.path == file || u.access.Writes() })
	if first < 0 {
		return false
	}
	// A new line that both reads and writes it is likely the one that made it, reworded.
	_, hasRun := t.tasks[t.task(users[first].task).ID]
	return users[first].access >= workflow.Overwrites || users[first].access == workflow.Edits && !hasRun
}

// spread finds what must be undone before a task runs again, and so what else must run.
func (a *assessment) spread(task int32) {
	for _, child := range a.graph.Children(task) {
		if a.tracks(child) {
			a.force(child, "it follows "+a.task(task).ID)
		}
	}
	uses := a.uses(task)
	if task == a.firstIncomplete {
		uses = a.allPaths
	}
	for _, use := range uses {
		for _, file := range a.recorded[use.Path] {
			if covers(use, file) {
				a.rewind(file, a.firstWriteFrom(task, file), " must be written again")
			}
		}
	}
}

// rewind has the writes to a file undone, from the given one or from an earlier one if need be.
func (a *assessment) rewind(file string, keep int, cause string) {
	h, planned := a.files[file], a.rewinds[file]
	if keep == len(h.Writes) || planned != nil && planned.keep <= keep {
		return
	}
	if planned == nil {
		planned = &rewind{}
		a.rewinds[file] = planned
	}
	first := min(keep, a.firstOwnWrite(file, a.usersOf(file)))
	for keep > first && undoing(file, h.Writes[keep:]).Undo == state.Irreversible {
		keep--
	}
	planned.keep = keep
	from := a.count()
	for _, w := range h.Writes[keep:] {
		from = min(from, a.position(file, w))
	}
	if undoing(file, h.Writes[keep:]).Undo == state.Irreversible {
		planned.keep, from = 0, 0 // it stays as it is, which no task has started from
	} else if from == outside && keep > 0 {
		from = a.position(file, h.Writes[keep-1]) + 1
	}
	a.forceUsers(file, from, cause)
}

// forceUsers forces the tasks that use a file, from the given one on.
func (a *assessment) forceUsers(file string, from int32, cause string) {
	planned := a.rewinds[file]
	cause = a.root.relative(file) + cause
	for _, u := range a.usersOf(file) {
		if u.task >= from && u.access != workflow.MakesFolder {
			a.force(u.task, cause)
		}
	}
	for _, w := range a.files[file].Writes[planned.keep:] {
		if task := a.position(file, w); task != outside {
			a.force(task, cause)
		}
	}
}
