//go:build !unix

package store

import (
	"errors"
	"io/fs"
	"os"
)

func chosenGroup(fs.FileInfo, string) string { return "" }

func setGroup(_, _ string) error { return errors.ErrUnsupported }

func inheritGroup(_, _ string) {}

// CopyAccess gives a file the permissions of the one that it is to replace.
func CopyAccess(old fs.FileInfo, path string) { _ = os.Chmod(path, old.Mode().Perm()) }
