package inplace

import (
	"context"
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
	// irreversible means that the earlier version is gone, so that only the history is dropped.
	irreversible bool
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
		t.ledger.Assessor.Assess()
	}
}

// idle reports whether no task uses files in place, or has done so.
func (t *Tracker) idle() bool { return t.results == "" && len(t.tasks) == 0 }

func (a *assessment) force(task int32, cause string) {
	if !a.due[task] {
		a.due[task] = true
		a.ledger.Tasks.Force(task, cause)
		a.queue = append(a.queue, task)
	}
}

// followLedger takes on the tasks that the ledger may run, since their writes must be undone before the
// run starts. It reports whether any task's consequences are still to be followed.
func (a *assessment) followLedger() bool {
	for task := range a.count() {
		if a.tracks(task) && a.ledger.Tasks.All[task].Left() {
			a.force(task, a.ledger.Tasks.All[task].Why)
		}
	}
	return len(a.queue) > 0
}

func (a *assessment) checkTask(task int32) {
	if a.due[task] || a.ledger.Tasks.All[task].Left() {
		return
	}
	if cause := a.whyStale(task); cause != "" {
		a.force(task, cause)
	}
}

// whyStale says why a task's result no longer counts, or is "".
func (a *assessment) whyStale(task int32) string {
	record, recorded := a.tasks[a.task(task).ID]
	switch {
	case !a.tracks(task) && recorded:
		return "it no longer uses the files that it did"
	case !a.tracks(task):
		return ""
	case task >= a.firstIncomplete:
		return "not all the files of " + a.task(a.firstIncomplete).ID + " are known"
	case record.Fingerprint != a.expected(task):
		return "a file or a variable that it names has changed"
	}
	for _, use := range a.uses(task) {
		if use.Access == workflow.MakesFolder && len(a.filesOf(use)) == 0 {
			return use.Path + " is gone"
		}
	}
	return ""
}

func (a *assessment) checkFile(file string) {
	h := a.files[file]
	users := a.usersOf(file)
	if len(users) == 0 || len(h.Writes) == 0 {
		return
	}
	if now := stat(file); now.stamp != h.Stamp {
		switch a.reconcile(context.Background(), file, now) {
		case notFound:
			a.startOver(file, now)
			return
		case amongEdits:
			for _, u := range users {
				if u.access != workflow.Appends && !u.access.IgnoresContent() {
					a.force(u.task, a.root.relative(file)+changedElsewhere)
				}
			}
		case intact:
		}
	}
	a.rewind(file, a.firstMisplaced(file), " holds the work of a line that was changed, moved or removed")
}

const changedElsewhere = " was changed by something else"

// startOver is for a file that no longer holds what lines wrote to it.
func (a *assessment) startOver(file string, now status) {
	h := a.files[file]
	cause := changedElsewhere
	if now.stamp == absent {
		cause = " is gone"
	}
	// Lines above the one that made the file will again find none, so they need not run.
	from := int32(0)
	first := a.firstUndoable(file)
	if first < len(h.Writes) && h.Origin == absent && (now.stamp == absent || h.Writes[first].Undo == state.Remove) {
		from = a.position(file, h.Writes[first])
	}
	a.rewinds[file] = &rewind{edited: true}
	a.forceUsers(file, from, cause)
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
	writes := a.files[file].Writes
	planned := a.rewinds[file]
	if keep == len(writes) || planned != nil && planned.keep <= keep {
		return
	}
	first := a.firstUndoable(file)
	for keep > first && undoing(file, writes[keep:]).Undo == state.Irreversible {
		keep--
	}
	if undoing(file, writes[keep:]).Undo == state.Irreversible {
		a.rewinds[file] = &rewind{irreversible: true}
		a.forceUsers(file, 0, cause) // it stays as it is, and no task has started from that
		return
	}
	a.rewinds[file] = &rewind{keep: keep}
	places := a.places(file)
	from := a.count()
	for _, p := range places[keep:] {
		switch {
		case !p.isForeign:
			from = min(from, p.task)
		case keep > 0:
			from = min(from, places[keep-1].task+1)
		default:
			from = 0
		}
	}
	a.forceUsers(file, from, cause)
}

// forceUsers forces the tasks that use a file, from the given one on, and those whose writes will be undone.
func (a *assessment) forceUsers(file string, from int32, cause string) {
	cause = a.root.relative(file) + cause
	for _, u := range a.usersOf(file) {
		if u.task >= from && !u.access.IgnoresContent() {
			a.force(u.task, cause)
		}
	}
	for _, p := range a.places(file)[a.rewinds[file].keep:] {
		if !p.isForeign {
			a.force(p.task, cause)
		}
	}
}
