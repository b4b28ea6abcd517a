package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Resolve follows a link to its end, which need not exist. Any other path is returned as it is.
func Resolve(path string) (string, error) {
	const maxLinks = 40
	const separator = string(filepath.Separator)
	link := path
	for range maxLinks {
		target, _ := os.Readlink(link)
		if target == "" {
			return link, nil
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(link) + separator + target // Join would drop a ".." that follows a link
		}
		dir, name := filepath.Split(strings.TrimRight(target, separator))
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", fmt.Errorf("%s is a link to %s, whose folder cannot be reached: %w", path, target, err)
		}
		link = filepath.Join(dir, name)
	}
	return "", &fs.PathError{Op: "following the link", Path: path, Err: syscall.ELOOP}
}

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
