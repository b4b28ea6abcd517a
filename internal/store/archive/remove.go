package archive

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes path and all below it, read-only folders included.
func Remove(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	// Make the folders writable. Errors are ignored here, because the second removal reports them.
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
