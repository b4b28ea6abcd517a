// Package inplace keeps track of the files that the lines of a list use where they lie on the device.
//
// Such a file is in no recipe. Instead it has a history of the tasks that wrote it, and each task
// records which versions it saw. Before a task runs again, its own writes and those of later tasks are
// undone, so that it finds what it would find if the list ran once from the top.
//
// A write is "own" if a task of the present list made it. Any other is "foreign": its line has left the
// list, or something else appended to the file. Foreign writes stay unless the list makes the file anew.
package inplace

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// Tracker serves one workflow, whose tasks are in the order of the list.
type Tracker struct {
	ledger *ledger.Ledger
	graph  *workflow.Graph
	known  *state.Known
	root   root
	// results is the folder that holds the tasks' Keep folders.
	results string

	// files are by absolute path, and tasks by id.
	files map[string]*state.FileHistory
	tasks map[string]state.TaskRecord
	// users are by the path that they name, in order, and paths has its keys.
	users map[string][]user
	paths *pathset.Set
	// allPaths is what a task may use if not all of its files are known.
	allPaths []workflow.PathUse
	// firstIncomplete is the first such task, or the number of tasks.
	firstIncomplete int32

	// rewinds are what Assess has found must be undone before the run, by file.
	rewinds map[string]*rewind
	// placed remembers the places of each history's writes.
	placed map[*state.FileHistory][]place
}

// A user is a task that names a path.
type user struct {
	task   int32
	access workflow.Access
	// path is what the task names.
	path string
}

// New takes up the records of a ledger's workflow. Call Assess next.
func New(l *ledger.Ledger, known *state.Known, records state.InPlace) *Tracker {
	t := &Tracker{
		ledger: l, graph: l.Graph, known: known, root: rootOf(l.Graph.Workflow),
		files: map[string]*state.FileHistory{}, tasks: records.Tasks, users: map[string][]user{},
		placed: map[*state.FileHistory][]place{},
	}
	for name, history := range records.Files {
		t.files[t.root.absolute(name)] = &history
	}
	t.firstIncomplete = t.count()
	for task := range t.count() {
		command := t.task(task).Command
		if command.InPlace == nil {
			continue
		}
		t.results = t.root.absolute(path.Dir(command.Keep))
		if command.InPlace.Incomplete {
			t.firstIncomplete = min(t.firstIncomplete, task)
		}
		for _, use := range command.InPlace.Uses {
			t.users[use.Path] = append(t.users[use.Path], user{task, use.Access, use.Path})
		}
	}
	paths := slices.Sorted(maps.Keys(t.users))
	t.paths = pathset.New(paths)
	for _, name := range paths {
		t.allPaths = append(t.allPaths, workflow.PathUse{Path: name, Access: workflow.LikelyReads})
	}
	return t
}

func (t *Tracker) count() int32                   { return int32(len(t.graph.Workflow.Tasks)) }
func (t *Tracker) task(task int32) *workflow.Task { return &t.graph.Workflow.Tasks[task] }
func (t *Tracker) tracks(task int32) bool         { return t.task(task).Command.InPlace != nil }

func (t *Tracker) uses(task int32) []workflow.PathUse {
	if !t.tracks(task) {
		return nil
	}
	return t.task(task).Command.InPlace.Uses
}

// usersOf lists, in order, the tasks that name a file, or a folder or a pattern that covers it.
func (t *Tracker) usersOf(file string) (users []user) {
	for _, name := range t.paths.Overlapping(file) {
		for _, u := range t.users[name] {
			if covers(workflow.PathUse{Path: name, Access: u.access}, file) {
				users = append(users, u)
			}
		}
	}
	slices.SortStableFunc(users, func(a, b user) int { return int(a.task - b.task) })
	return users
}

func covers(use workflow.PathUse, file string) bool {
	if use.Access.IgnoresContent() && isWithinFolder(use, file) {
		return false
	}
	return pathset.Covers(use.Path, file)
}

// isWithinFolder reports whether a use names only a folder above a file, and not the file itself.
func isWithinFolder(use workflow.PathUse, file string) bool {
	return strings.Count(use.Path, "/") != strings.Count(file, "/")
}

// records returns the histories and the tasks' records as they are stored.
func (t *Tracker) records() state.InPlace {
	records := state.InPlace{Files: map[string]state.FileHistory{}, Tasks: t.tasks}
	for name, history := range t.files {
		records.Files[t.root.relative(name)] = *history
	}
	return records
}

// History includes every task that has ended so far.
func (t *Tracker) History() workflow.InPlaceHistory { return History(t.graph.Workflow, t.records()) }

// History tells the reader of a list what its lines have done.
func History(w *workflow.Workflow, records state.InPlace) workflow.InPlaceHistory {
	h := workflow.InPlaceHistory{Tasks: map[string][]string{}, Written: map[string]bool{}}
	folder := rootOf(w)
	for id, record := range records.Tasks {
		var paths []string
		for _, name := range record.Wrote {
			paths = append(paths, folder.absolute(name))
		}
		h.Tasks[id] = paths
	}
	for name, history := range records.Files {
		h.Written[folder.absolute(name)] = history.Origin == absent
	}
	return h
}

// KeptFiles reports whether a task's last result holds files that it wrote in a private folder.
func KeptFiles(w *workflow.Workflow, task *workflow.Task) bool {
	_, err := fs.Stat(os.DirFS(w.DevicePath(task.Command.Keep)), "files")
	return err == nil
}

// root is the workflow's folder. Records name the files within it from there, so that it can be moved.
type root string

func rootOf(w *workflow.Workflow) root {
	folder, err := filepath.EvalSymlinks(w.Dir)
	if err != nil {
		folder = w.Dir
	}
	return root(filepath.ToSlash(folder))
}

func (r root) relative(name string) string {
	if name == string(r) {
		return "."
	}
	return strings.TrimPrefix(name, string(r)+"/")
}

func (r root) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(string(r), name)
}
