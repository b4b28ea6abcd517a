package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// UserFiles returns the Disk of this machine, whose Store is the folder.
func (f *Folder) UserFiles() Disk { return userFiles{f} }

type userFiles struct {
	folder *Folder
}

// absolutePath puts the user's home in the place of "~".
func absolutePath(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return "", fmt.Errorf("%q is not a whole path; begin it with / or ~/", path)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%s cannot be found (%w); begin it with /", path, err)
	}
	return filepath.Join(home, path[1:]), nil
}

// Register implements Disk.
func (u userFiles) Register(ctx context.Context, files []Placed) error {
	var refs []Ref
	places := make(map[Ref][]place, len(files))
	for _, file := range files {
		path, err := absolutePath(file.Path)
		if err != nil {
			return err
		}
		if places[file.Ref] == nil {
			refs = append(refs, file.Ref)
		}
		places[file.Ref] = append(places[file.Ref], place{Placed: Placed{Path: path, Observation: file.Observation}})
	}
	return inParallel(ctx, len(refs), func(ctx context.Context, i int) error {
		equal := places[refs[i]]
		if err := u.folder.register(ctx, refs[i], equal...); err != nil {
			return fmt.Errorf("noting where %s lies: %w", equal[0].Path, err)
		}
		return nil
	})
}

// Publish implements Disk.
func (u userFiles) Publish(
	ctx context.Context, content Content, path string, written Observation,
) (done Publication, err error) {
	err = u.change(ctx, "writing", path, func(path string) (err error) {
		done, err = u.folder.Publish(ctx, content, path, written)
		if err != nil && done.SetAside != "" {
			return fmt.Errorf("%w; what was there is now at %s", err, done.SetAside)
		}
		return err
	})
	return done, err
}

// ClearStale implements Disk.
func (u userFiles) ClearStale(
	ctx context.Context, content Content, path string, written Observation,
) (setAside string, err error) {
	err = u.change(ctx, "clearing", path, func(path string) (err error) {
		setAside, err = u.folder.ClearStale(ctx, content, path, written)
		return err
	})
	return setAside, err
}

// RemoveOutput implements Disk.
func (u userFiles) RemoveOutput(ctx context.Context, path string, written Observation) (removed bool, err error) {
	err = u.change(ctx, "removing", path, func(path string) (err error) {
		removed, err = u.folder.RemoveOutput(ctx, path, written)
		return err
	})
	return removed, err
}

// change calls do with the absolute form of path, while nobody else writes there.
func (u userFiles) change(ctx context.Context, doing, path string, do func(path string) error) error {
	absolute, err := absolutePath(path)
	if err != nil {
		return err
	}
	unlock, err := u.folder.lockDestination(ctx, absolute)
	if err != nil {
		return err
	}
	defer unlock()
	if err := do(absolute); err != nil {
		return fmt.Errorf("%s %s: %w", doing, path, err)
	}
	return nil
}
