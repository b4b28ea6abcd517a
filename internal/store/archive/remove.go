package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes path and all below it, read-only folders included.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// What this pass cannot open up, the second removal reports.
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Empty removes all that dir holds, and keeps dir itself.
func Empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, Remove(filepath.Join(dir, entry.Name())))
	}
	return err
}

// Size adds up the files below dir. It leaves out what it cannot read.
func Size(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
