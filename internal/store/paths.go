package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// mayExist is false only if nothing is at path. An error, such as a lack of permission, counts as true.
func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// surelyExists is true only if something was seen at path. Any error counts as false.
func surelyExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 0
}
