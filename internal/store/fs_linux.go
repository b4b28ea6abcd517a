package store

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clone makes a copy-on-write copy of source, or fails and leaves nothing.
func clone(source *os.File, root *os.Root, name string, mode fs.FileMode) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	err = errors.Join(unix.IoctlFileClone(int(file.Fd()), int(source.Fd())), file.Close())
	if err != nil {
		_ = root.Remove(name)
	}
	return err
}

// Inode returns a file's inode number, and when the file or its content last changed. No program can set
// that time back.
func Inode(info fs.FileInfo) (uint64, time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}

// exchange swaps two paths in one step.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// bootID changes whenever the machine starts.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func deviceOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Dev }
