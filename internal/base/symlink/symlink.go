// Package symlink follows links that may lead to nothing yet.
package symlink

import (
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
