//go:build !linux && !darwin

package store

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

func clone(*os.File, *os.Root, string, fs.FileMode) error { return errors.ErrUnsupported }

// Inode returns 0 and the time of modification, which is all that this system tells.
func Inode(info fs.FileInfo) (uint64, time.Time) { return 0, info.ModTime() }

func exchange(_, _ string) error { return errors.ErrUnsupported }

func bootID() string { return "" }

func deviceOf(fs.FileInfo) uint64 { return 0 }
