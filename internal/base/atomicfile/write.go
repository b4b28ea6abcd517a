//go:build !windows

// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write gives path what write has written, once that is on disk. A file that was there keeps its mode,
// and a new one gets perm less the umask.
func Write(path string, perm fs.FileMode, write func(*os.File) error) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(perm), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file.File); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
