package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// This file is for outputs that a task writes at their real names. Such an output may be a link, which is the output
// itself and no way to another disk.

// minSettledSize is the size from which waiting for a stamp costs less than hashing the content again.
const minSettledSize = 4 << 20

// Unlink removes path if it is a symbolic link.
func Unlink(path string) error {
	info, _ := os.Lstat(path)
	if info == nil || info.Mode().Type() != fs.ModeSymlink {
		return nil
	}
	return os.Remove(path)
}

// ClearName leaves nothing at path. It removes a link, and what a run has written. It sets anything else aside, and
// returns the new path of that, or "".
func (f *Folder) ClearName(ctx context.Context, path string, written Observation) (setAside string, err error) {
	if !mayExist(path) {
		return "", nil
	}
	if err := Unlink(path); err != nil {
		return "", err
	}
	setAside, err = f.ClearStale(ctx, Content{}, path, written)
	if err != nil {
		return "", err
	}
	// An empty folder is nobody's, and so is still there.
	return setAside, removeIfThere(path)
}

// Why an output cannot be sent from its name to another machine.
var (
	errChangedInPlace = errors.New("has been changed since it was made")
	errLinksLeadOut   = errors.New("holds links that lead out of it")
)

// CheckSendable fails if a copy of an output would give its reader something else than its name does. It passes an
// output that cannot be read there, which is left to whoever fetches it.
func CheckSendable(ctx context.Context, path string, made Observation) error {
	if now, err := IdentifyOutput(ctx, path, made); err == nil && now.Ref != made.Ref {
		return errChangedInPlace
	}
	if !made.Mode.IsDir() {
		return nil
	}
	if isWhole, err := IsSelfContained(path); !isWhole && (err == nil || errors.Is(err, archive.ErrLoop)) {
		return errLinksLeadOut
	}
	return nil
}

// IdentifyNew is IdentifyOutput for what has just been written. begun, unless nil, has hashed a part of it.
func IdentifyNew(ctx context.Context, path string, begun *GrowingFile) (Observation, error) {
	entry, err := statEntry(path, archive.KeepLinks)
	if err == nil && entry.bytes >= minSettledSize && TooRecent(entry.changed) {
		time.Sleep(time.Until(entry.changed.Add(clockTick(entry.changed))))
		entry, err = statEntry(path, archive.KeepLinks)
	}
	if err != nil {
		return Observation{}, err
	}
	if begun == nil || begun.hashed() == 0 || entry.info.IsDir() || TooRecent(entry.changed) {
		return entry.identify(ctx, Observation{})
	}
	ref, err := begun.sum(ctx, path)
	return entry.holding(ref), err
}

// AwaitOutput waits, for no longer than limit, until this machine sees at path what another has made there.
func AwaitOutput(ctx context.Context, path string, made Observation, limit time.Duration) (Observation, error) {
	seen := made
	arrived := Await(ctx, path, limit, func() bool {
		entry, err := statEntry(path, archive.KeepLinks)
		if err != nil || !entry.info.IsDir() && entry.bytes != made.Size {
			return false
		}
		now, err := entry.identify(ctx, seen)
		if err != nil {
			return false
		}
		seen = now
		return seen.Ref == made.Ref
	})
	if !arrived {
		return Observation{}, cmp.Or(ctx.Err(), fs.ErrNotExist)
	}
	return seen, nil
}

// Await waits, for no longer than limit, until a test of path holds. A network file system may show another machine's
// changes late.
func Await(ctx context.Context, path string, limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for interval := 10 * time.Millisecond; !holds(); interval = min(2*interval, time.Second) {
		if time.Now().After(deadline) {
			return false
		}
		if pause.For(ctx, interval) != nil {
			return false
		}
		// Opening a folder has NFS forget which names it took to be absent from it.
		if folder, err := os.Open(filepath.Dir(path)); err == nil {
			folder.Close()
		}
	}
	return true
}
