package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// mayExist is false only if nothing is at path. An error, such as a lack of permission, counts as true.
func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !isAbsence(err)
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

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// isAbsence reports whether an error says that nothing is at a path.
func isAbsence(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// pathSum is a short name that is derived from a path.
func pathSum(path string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(path))) }
