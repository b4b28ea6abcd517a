package store

import (
	"context"
	"slices"
)

// owner says who wrote what is now at an output's path, and so whether it may be replaced.
type owner uint8

const (
	// ownedByNobody means that nothing is there, or an empty folder.
	ownedByNobody owner = iota
	// ownedByRun means that a run wrote it, so nothing is lost by replacing it.
	ownedByRun
	// ownedByUser means that it may be the user's work, and must be kept.
	ownedByUser
)

// ownerOf finds who owns what is at path. It is a run's if its content is what a run wrote, or equals one
// of the others. Whatever cannot be read, or changes while it is read, is taken to be the user's.
func ownerOf(ctx context.Context, path string, written Observation, others ...Ref) owner {
	if !mayExist(path) {
		return ownedByNobody
	}
	info, before, err := statOutput(path)
	if err != nil {
		return ownedByUser
	}
	known := append(others, written.Ref)
	// A file of another size need not be read.
	if info.IsDir() || slices.ContainsFunc(known, func(ref Ref) bool { return ref.Size == info.Size() }) {
		seen, errSeen := IdentifyOutput(ctx, path, written)
		_, after, errAfter := statOutput(path)
		unchangedWhileRead := errAfter == nil && after.stamp == before.stamp
		if errSeen == nil && unchangedWhileRead && slices.Contains(known, seen.Ref) {
			return ownedByRun
		}
	}
	if info.IsDir() && isEmpty(path) {
		return ownedByNobody
	}
	return ownedByUser
}
