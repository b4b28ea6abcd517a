package target

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/workflow"
)

// PathInPlace is the path by which a workflow.PathUse knows a file.
func PathInPlace(w *workflow.Workflow, name string) string {
	path, _ := filepath.Abs(w.DevicePath(name))
	return filepath.ToSlash(filepath.Join(withoutLinks(filepath.Dir(path)), filepath.Base(path)))
}

// LinesWriting lists the tasks that name a file, and may write it where it lies.
func LinesWriting(w *workflow.Workflow, name string) (tasks []int32) {
	path := ""
	for i := range w.Tasks {
		for _, use := range usesOf(&w.Tasks[i]) {
			if path == "" {
				path = PathInPlace(w, name)
			}
			if use.Path == path && use.Access.Writes() {
				tasks = append(tasks, int32(i))
				break
			}
		}
	}
	return tasks
}

func inPlaceOf(t *workflow.Task) *workflow.InPlace {
	if t.Command == nil {
		return nil
	}
	return t.Command.InPlace
}

func usesOf(t *workflow.Task) []workflow.PathUse {
	if inPlace := inPlaceOf(t); inPlace != nil {
		return inPlace.Uses
	}
	return nil
}

func (s *selection) addLinesWriting(name string) (found bool) {
	tasks := LinesWriting(s.whole.Workflow, name)
	for _, task := range tasks {
		s.wantOutputs(task)
	}
	return tasks != nil
}

// addWritersInPlace adds every line that may write a file which a needed line uses in place. Such a file
// has one history, and a write by a line that is left out would pass for that of a line that was removed.
func (s *selection) addWritersInPlace() {
	tasks := s.whole.Workflow.Tasks
	for {
		used := s.pathsInPlace()
		if used == nil {
			return
		}
		writesUsed := func(use workflow.PathUse) bool {
			return use.Access.Writes() && len(used.Overlapping(use.Path)) > 0
		}
		for i := range tasks {
			inPlace := inPlaceOf(&tasks[i])
			if inPlace != nil && (inPlace.Incomplete || slices.ContainsFunc(inPlace.Uses, writesUsed)) {
				s.need(int32(i))
			}
		}
		if len(s.unfollowed) == 0 {
			return
		}
		s.addAncestors()
	}
}

// pathsInPlace has the paths whose content the needed lines use in place. It is nil if there are none.
func (s *selection) pathsInPlace() *pathset.Set {
	paths := map[string]bool{}
	for i, isNeeded := range s.needed {
		for _, use := range usesOf(&s.whole.Workflow.Tasks[i]) {
			if isNeeded && !use.Access.IgnoresContent() {
				paths[use.Path] = true
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return pathset.New(slices.Sorted(maps.Keys(paths)))
}
