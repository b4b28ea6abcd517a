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
	if h == nil || h.Stamp != now.stamp {
		return now.stamp
	}
	return versionAt(h, len(h.Writes))
}

// versionBefore is the version that a file had when the list came to a task.
func (t *Tracker) versionBefore(task int32, file string, now status) string {
	h := t.files[file]
	if h == nil || h.Stamp != now.stamp && len(h.Writes) == 0 {
		return now.stamp
	}
	first := t.firstWriteFrom(task, file)
	if first == len(h.Writes) {
		return t.latest(file, now)
	}
	return versionAt(h, first)
}

// versionAt is the version that the write with the given index started from.
func versionAt(h *state.FileHistory, index int) string {
	if index == 0 {
		return h.Origin
	}
	return h.Writes[index-1].Stamp
}

// fingerprint hashes what a task's result depends on, given the files of each use and their versions.
func (t *Tracker) fingerprint(
	task int32, files func(workflow.PathUse) map[string]status, version func(string, status) string,
) string {
	versions := map[string]string{}
	var targets []string
	for _, use := range t.uses(task) {
		if use.Access.Creates() {
			targets = append(targets, t.root.relative(use.Path))
		}
		if use.Access == workflow.Replaces || use.Access.IgnoresContent() {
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

// A snapshot looks at each path once. It includes the files that have a history and are gone.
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
			found[file] = stat(file)
		}
	}
	s.seen[use] = found
	return found
}

// expected is the fingerprint that a task has if it is up to date.
func (s *snapshot) expected(task int32) string {
	version := func(file string, now status) string { return s.versionBefore(task, file, now) }
	return s.fingerprint(task, s.filesOf, version)
}
