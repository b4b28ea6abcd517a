// Package logmark notes which files in a workflow's folder are logs that runs wrote. The marks are plain files in the
// state folder, because a glob must pass over logs already when the workflow is first read, with no database open.
package logmark

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// Marks are those of one workflow's folder.
type Marks struct{ dir string }

// In returns the marks in a state folder.
func In(stateDir string) Marks { return Marks{filepath.Join(stateDir, "logmarks")} }

func (m Marks) path(name string) string {
	return filepath.Join(m.dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(name))))
}

// Any reports whether a run has written any log.
func (m Marks) Any() bool {
	_, err := os.Stat(m.dir)
	return err == nil
}

// Add notes that a log of this size has been written under a name.
func (m Marks) Add(name string, size int64) error {
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(m.path(name), strconv.AppendInt(nil, size, 10), 0o600)
}

// Has reports whether the file of this name, which lies at path, is a log. The size tells one from a file that the user
// has since put in its place, and unlike a date it stays the same in a copy of the folder.
func (m Marks) Has(name, path string) bool {
	size, err := os.ReadFile(m.path(name))
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && string(size) == strconv.FormatInt(info.Size(), 10)
}
