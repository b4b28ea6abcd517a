package builds

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
	"github.com/tierwise/tierwise/internal/site/workdir"
	"github.com/tierwise/tierwise/internal/store"
)

// On a site, a build lies in a folder that its projects share:
//
//	DIR/bin/HASH/             its time of change is when the build was last in use
//	DIR/bin/HASH/tierwise     the program
//	DIR/bin/HASH/project.ID   an empty file for each project that has run it
//	DIR/projects/ID/          a worker's folder

const (
	// InstalledName is what the program is called on a site.
	InstalledName = "tierwise"
	markPrefix    = "project."

	// unusedLife is how long a build is kept after its last use, so that two versions can share a folder.
	unusedLife = 7 * 24 * time.Hour
	// renewEvery is how often a worker shows that its build is in use. Unlike a lock, that is seen from every node.
	renewEvery = time.Hour
)

// Use records, until release is called, that the worker in projectDir needs its program. It also removes the
// builds beside that one which nothing needs. It does nothing for a program that Tierwise did not install.
//
// Errors are ignored. A build that is not marked, or cannot be removed, only takes up room.
func Use(program, projectDir string) (release func()) {
	own := installed(filepath.Dir(program))
	if !own.isNamedByHash() || !sameFolder(own.in("../.."), filepath.Join(projectDir, "../..")) {
		return func() {}
	}
	_ = os.WriteFile(own.in(markPrefix+filepath.Base(projectDir)), nil, 0o600)
	own.renew()
	own.removeOthers()
	ticker := time.NewTicker(renewEvery)
	released := make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				own.renew()
			case <-released:
				return
			}
		}
	}()
	return func() { close(released) }
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// installed is the folder of one build.
type installed string

func (b installed) in(name string) string { return filepath.Join(string(b), name) }
func (b installed) projects() string      { return b.in("../../projects") }

func (b installed) isNamedByHash() bool {
	return store.Ref{Hash: store.Hash(filepath.Base(string(b)))}.Validate() == nil
}

func (b installed) renew() {
	now := time.Now()
	_ = os.Chtimes(string(b), now, now)
}

func (b installed) removeOthers() {
	bin := b.in("..")
	entries, _ := os.ReadDir(bin)
	for _, entry := range entries {
		other := installed(filepath.Join(bin, entry.Name()))
		if other == b || !entry.IsDir() || !other.isNamedByHash() {
			continue
		}
		// A connection renews a build before it looks for the program, so that is checked last.
		if !other.mayBeNeeded() && other.hasExpired() {
			_ = os.Remove(other.in(InstalledName))
			_ = os.RemoveAll(string(other))
		}
	}
}

func (b installed) hasExpired() bool {
	info, err := os.Stat(string(b))
	return err == nil && time.Since(info.ModTime()) > unusedLife
}

// mayBeNeeded reports whether any project that has run the build is at work. A program with no marks is of a
// version that leaves none, so nothing is known of its users.
func (b installed) mayBeNeeded() bool {
	entries, err := os.ReadDir(string(b))
	if err != nil {
		return true
	}
	var projects []string
	hasProgram := false
	for _, entry := range entries {
		hasProgram = hasProgram || entry.Name() == InstalledName
		if project, isMark := strings.CutPrefix(entry.Name(), markPrefix); isMark {
			projects = append(projects, filepath.Join(b.projects(), project))
		}
	}
	return hasProgram && len(projects) == 0 || slices.ContainsFunc(projects, mayBeAtWork)
}

// mayBeAtWork reports whether a project has a worker, or an allocation that Slurm may yet start.
func mayBeAtWork(projectDir string) bool {
	allocations, err := shareddir.At(projectDir).Allocations()
	unknown := err != nil && !errors.Is(err, fs.ErrNotExist)
	return unknown || len(allocations) > 0 || workdir.MayBeInUse(projectDir)
}
