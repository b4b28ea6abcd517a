package inplace

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// prepare sees to it that the task appends nothing twice, and overwrites nothing of the user's.
func (a *attempt) prepare() error {
	atRisk := map[string]int64{}
	for _, use := range a.watched() {
		if use.Access.Extends() && len(a.before[use]) == 0 {
			// Were the run killed, the next must not take a new file for the user's.
			h := a.record(use.Path, status{}, state.Write{Task: a.id, Undo: state.Remove})
			a.appending[use.Path] = h != nil
		}
		for file, now := range a.before[use] {
			if err := a.prepareFile(use, file, now); err != nil {
				return err
			}
			if a.needsSpareCopy(use, file, now) {
				atRisk[file] = now.size
			}
		}
	}
	a.spares = makeSpareCopies(a.root.absolute(workflow.ReservedFolder), atRisk)
	return nil
}

func (a *attempt) isPrepared(file string) bool {
	_, prepared := a.prepared[file]
	return prepared || a.appending[file]
}

func (a *attempt) prepareFile(use workflow.PathUse, file string, now status) error {
	if !use.Access.OnlyAppends() {
		awaitTick(now)
	}
	if a.isPrepared(file) || !now.regular || !a.isTarget(use, file) {
		return nil
	}
	switch {
	case use.Access.OnlyAppends():
		return a.prepareAppend(file, now)
	case !use.Access.MayDestroy() || a.isReproducible(file, now):
		return nil
	case use.Access == workflow.Replaces:
		return a.makeRoom(file, now)
	}
	// The program may read the file, or leave it alone, so it stays where it is.
	aside, err := copyAside(file, file)
	if err != nil {
		return fmt.Errorf("%s may be overwritten, and no copy of it can be kept: %w", file, err)
	}
	a.prepared[file] = a.restoring(file, aside)
	return nil
}

// isTarget reports whether a use is aimed at this very file. Within a folder that is so if the task
// takes a file of the same name from another folder, as cp -r does.
func (a *attempt) isTarget(use workflow.PathUse, file string) bool {
	if !isWithinFolder(use, file) {
		return file == use.Path || use.Access != workflow.SeenToWrite
	}
	if use.Access != workflow.Overwrites {
		return false
	}
	name := strings.TrimPrefix(file, use.Path)
	return slices.ContainsFunc(a.uses(a.index), func(source workflow.PathUse) bool {
		isSource := source.Access == workflow.Reads || source.Access == workflow.Removes
		return isSource && source.Path != use.Path && a.before[source][source.Path+name].regular
	})
}

// needsSpareCopy reports whether the task might overwrite a file of the user's that it has no copy of.
func (a *attempt) needsSpareCopy(use workflow.PathUse, file string, now status) bool {
	mayOverwrite := use.Access == workflow.MayWrite || use.Access.MayDestroy() && !a.isTarget(use, file)
	if !mayOverwrite || !now.regular || a.isPrepared(file) {
		return false
	}
	h := a.files[file]
	if h == nil || h.Stamp != now.stamp {
		return true
	}
	leftByLine := a.latest(file, now) == absent ||
		len(h.Writes) == 1 && h.Writes[0].Undo == state.Leave && !a.places(file)[0].isForeign
	return !leftByLine && !a.isReproducible(file, now)
}

func (a *attempt) restoring(file, aside string) state.Write {
	return state.Write{Task: a.id, Undo: state.Restore, Copy: strings.TrimPrefix(aside, path.Dir(file)+"/")}
}

func (a *attempt) prepareAppend(file string, now status) error {
	if h := a.files[file]; h != nil && a.firstWriteFrom(a.index, file) < len(h.Writes) {
		return fmt.Errorf("it would append to %s twice; run again to take back what it appended", file)
	}
	h := a.record(file, now, state.Write{Task: a.id, Undo: state.Truncate, Size: now.size})
	if h == nil {
		return nil
	}
	a.appending[file] = true
	if previous := len(h.Writes) - 2; previous >= 0 {
		p := a.places(file)[previous]
		if p.isForeign && h.Writes[previous].Task != "" {
			a.notice(fmt.Sprintf("%s keeps the work of a line that is no longer in the list, and line %d appends "+
				"to that; to start the file afresh, remove it and run again", a.root.relative(file), a.line()))
		}
		if p.task != foreign {
			return nil // Base is from before the first own write
		}
	}
	var err error
	h.Base, err = sumPart(context.Background(), file, 0, now.size)
	return err
}

// makeRoom moves aside a file that > is about to overwrite.
func (a *attempt) makeRoom(file string, now status) error {
	if now.size == 0 || a.isPublished(context.Background(), file) {
		return nil
	}
	aside, err := a.setAside(file, "was not written by a run")
	if err != nil {
		return err
	}
	usedEarlier := a.usersOf(file)[0].task < a.index
	writtenEarlier := a.files[file] != nil && len(a.files[file].Writes) > 0
	if usedEarlier || writtenEarlier {
		a.prepared[file] = a.restoring(file, aside) // earlier lines need it back if they run again
		return nil
	}
	for _, files := range a.before {
		delete(files, file)
	}
	a.takeFingerprint()
	return nil
}
