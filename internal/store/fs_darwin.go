package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clone makes a copy-on-write copy of source, or fails and leaves nothing.
func clone(source *os.File, root *os.Root, name string, mode fs.FileMode) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(source.Fd()), &stat); err != nil {
		return err
	}
	if stat.Flags&(unix.UF_IMMUTABLE|unix.UF_APPEND) != 0 {
		// The clone would be locked too, and could not be removed.
		return fs.ErrPermission
	}
	parent, err := root.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := unix.Fclonefileat(int(source.Fd()), int(parent.Fd()), filepath.Base(name), 0); err != nil {
		return err
	}
	// The clone has its source's mode. A new folder's shows what the umask allows.
	info, err := parent.Stat()
	if err != nil {
		_ = root.Remove(name)
		return err
	}
	err = root.Chmod(name, mode&(info.Mode().Perm()|0o700))
	if err != nil {
		_ = root.Remove(name)
	}
	return err
}

// Inode returns a file's inode number, and when the file or its content last changed. No program can set
// that time back.
func Inode(info fs.FileInfo) (uint64, time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctimespec.Unix())
}

// exchange swaps two paths in one step.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// bootID changes whenever the machine starts.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func deviceOf(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Dev) }
