// Package share gives tasks their large inputs without a copy for each. It has three ways, best first:
//
//   - a clone, where the file system makes them;
//   - an overlay on the original (package overlay);
//   - hard links to one copy for the whole site (copies.go).
//
// A task can tell the last two from a copy, and can change a linked file. So Inputs.Release says whether a
// run counts, and signs.go whether sharing may have made it fail.
package share

import (
	"regexp"
	"sync"

	"github.com/tierwise/tierwise/internal/worker/overlay"
)

// Way is how a task gets the large inputs that cannot be cloned.
type Way uint8

// The ways, from worst to best.
const (
	Private Way = iota
	Linked
	Overlaid
)

// Site is what one worker's tasks share.
type Site struct {
	// Best is the best way that is tried.
	Best Way
	// MinFile is the size from which an input is shared. MinTotal is how much a task must have of such inputs.
	MinFile, MinTotal int64

	copies *copies

	// noOverlay holds the devices, and the images, with which an overlay has failed.
	noOverlay set[obstacle]
	// private holds the steps whose tasks need private copies.
	private set[string]
}

// obstacle is the device of an original, or else a container's image.
type obstacle struct {
	device uint64
	image  string
}

// NewSite returns the sharing of a worker whose attempts' folders are in dir.
func NewSite(dir string) *Site {
	// Below these sizes, a copy is about as quick as the keeping of a site's copy, and as a mount.
	s := &Site{Best: Linked, MinFile: 256 << 10, MinTotal: 16 << 20, copies: newCopies(dir)}
	if overlay.Possible() {
		s.Best = Overlaid
	}
	return s
}

// Task is what decides the way for a task.
type Task struct {
	// Step is the same for tasks that run the same command, or "".
	Step   string
	Script string
	// SmallFiles returns the text of its small files, any of which may be a script too.
	SmallFiles func() []string
	// Image is that of its container, or "".
	Image string
	// Bytes is the size of its inputs, without those below the site's MinFile.
	Bytes int64
}

func (t Task) isLarge(on *Site) bool { return t.Bytes >= on.MinTotal }

// leavesNamespace matches programs that need other users' ids, or hand a path to an outside process.
var leavesNamespace = regexp.MustCompile(`(^|[\s;&|(/])(sudo|su|sg|ssh|scp|sftp|docker|podman|apptainer|` +
	`singularity|srun|sbatch|mpirun|mpiexec|systemd-run|fusermount3?|chgrp|chown)\s`)

// WayFor returns the best way for a task, up to limit.
func (s *Site) WayFor(task Task, limit Way) Way {
	if !task.isLarge(s) || s.private.has(task.Step) {
		return Private
	}
	way := min(s.Best, limit)
	if leavesNamespace.MatchString(task.Script) || task.Image != "" && s.noOverlay.has(obstacle{image: task.Image}) {
		way = min(way, Linked)
	}
	return way
}

// minLinked is the size from which the files of an input are linked. A task is more likely to edit a small one,
// so those are copied unless there is much of them.
func (s *Site) minLinked(nodes []node) int64 {
	var small int64
	for _, n := range nodes {
		if n.hasData() && n.info.Size() < s.MinFile {
			small += n.info.Size()
		}
	}
	if small >= s.MinTotal {
		return 0
	}
	return s.MinFile
}

// KeepPrivate has later tasks of a step get private copies.
func (s *Site) KeepPrivate(step string) {
	if step != "" {
		s.private.add(step)
	}
}

// RemoveUnused removes the site's copies that no task is using.
func (s *Site) RemoveUnused() { s.copies.trim(0) }

// Close is RemoveUnused for when this worker's tasks have all ended.
func (s *Site) Close() {
	s.copies.stopTimer()
	s.RemoveUnused()
}

// set is safe for concurrent use. The zero value is empty.
type set[T comparable] struct{ members sync.Map }

func (s *set[T]) add(member T) { s.members.Store(member, true) }

func (s *set[T]) has(member T) bool {
	_, found := s.members.Load(member)
	return found
}
