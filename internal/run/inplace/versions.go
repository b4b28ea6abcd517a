package inplace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// A version is the stamp that a file had when a task or the user wrote it. It keeps that version when
// later writes are undone, although its stamp changes.

// latest is the version that a file has now.
func (t *Tracker) latest(file string, now status) string {
	h := t.files[file]
	switch {
	case h == nil || h.Stamp != now.stamp:
		return now.stamp
	case len(h.Writes) == 0:
		return h.Origin
	}
	return h.Writes[len(h.Writes)-1].Stamp
}

// versionBefore is the version that a file had when the list came to a task.
func (t *Tracker) versionBefore(task int32, file string, now status) string {
	h := t.files[file]
	if h == nil || h.Stamp != now.stamp && len(h.Writes) == 0 {
		return now.stamp
	}
	first := t.firstWriteFrom(task, file)
	switch {
	case first == len(h.Writes):
		return t.latest(file, now)
	case first == 0:
		return h.Origin
	}
	return h.Writes[first-1].Stamp
}

// firstWriteFrom is the index of the first write by a task or a later one, or else of the next to come.
func (t *Tracker) firstWriteFrom(task int32, file string) int {
	writes := t.files[file].Writes
	if planned := t.rewinds[file]; planned != nil {
		writes = writes[:planned.keep] // the others may be out of order
	}
	first, _ := slices.BinarySearchFunc(writes, task, func(w state.Write, task int32) int {
		return int(t.position(file, w) - task)
	})
	return first
}

// sum is the Saw of a task, given the files of each use and a way to tell their versions.
func (t *Tracker) sum(
	task int32, files func(workflow.PathUse) map[string]status, version func(string, status) string,
) string {
	versions := map[string]string{}
	var targets []string
	for _, use := range t.uses(task) {
		if use.Access >= workflow.Overwrites {
			targets = append(targets, t.root.relative(use.Path))
		}
		if use.Access == workflow.Replaces || use.Access == workflow.MakesFolder {
			continue
		}
		for file, now := range files(use) {
			versions[t.root.relative(file)] = version(file, now)
		}
	}
	hash := sha256.New()
	if inPlace := t.task(task).Command.InPlace; inPlace != nil {
		fmt.Fprintf(hash, "%t %q %q\n", inPlace.InFolder, inPlace.Variables, targets)
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if versions[name] != absent {
			fmt.Fprintf(hash, "%q %q\n", name, versions[name])
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// A snapshot looks at each path once. It takes in the files that have a history and are gone.
type snapshot struct {
	*Tracker
	// recorded lists the files with a history under each path that tasks name.
	recorded map[string][]string
	seen     map[workflow.PathUse]map[string]status
}

func (t *Tracker) snapshot() *snapshot {
	s := &snapshot{Tracker: t, recorded: map[string][]string{}, seen: map[workflow.PathUse]map[string]status{}}
	for file := range t.files {
		for _, name := range t.paths.Overlapping(file) {
			s.recorded[name] = append(s.recorded[name], file)
		}
	}
	return s
}

func (s *snapshot) filesOf(use workflow.PathUse) map[string]status {
	if s.seen[use] != nil {
		return s.seen[use]
	}
	found := s.survey(use)
	for _, file := range s.recorded[use.Path] {
		if covers(use, file) {
			found[file] = look(file)
		}
	}
	s.seen[use] = found
	return found
}

// expected is the Saw that a task has if it is up to date.
func (s *snapshot) expected(task int32) string {
	return s.sum(task, s.filesOf, func(file string, now status) string { return s.versionBefore(task, file, now) })
}
