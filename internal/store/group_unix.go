//go:build unix

package store

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }

// chosenGroup names a file's group, unless a new file in the folder would have that one anyway.
// A name means more than a number on another machine.
func chosenGroup(info fs.FileInfo, folder string) string {
	id := groupOf(info)
	if id == os.Getegid() {
		return ""
	}
	if parent, err := os.Stat(folder); err != nil || groupOf(parent) == id {
		return ""
	}
	if group, err := user.LookupGroupId(strconv.Itoa(id)); err == nil {
		return group.Name
	}
	return strconv.Itoa(id)
}

// setGroup gives a group to a file, or to a folder and all that it holds.
func setGroup(path, name string) error {
	if group, err := user.LookupGroup(name); err == nil {
		name = group.Gid
	}
	id, err := strconv.Atoi(name)
	if err != nil {
		return err
	}
	return filepath.WalkDir(path, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, -1, id))
	})
}

// inheritGroup does for a file or folder what the system does for those made within a folder.
func inheritGroup(path, folder string) {
	parent, err := os.Stat(folder)
	if err != nil || !parent.IsDir() {
		return
	}
	setgid := parent.Mode() & fs.ModeSetgid
	if setgid == 0 && runtime.GOOS == "linux" {
		return
	}
	_ = filepath.Walk(path, func(path string, info fs.FileInfo, err error) error {
		if err == nil && os.Lchown(path, -1, groupOf(parent)) == nil && info.IsDir() {
			_ = os.Chmod(path, info.Mode().Perm()|setgid)
		}
		return nil
	})
}

// CopyAccess gives a file the group and the permissions of the one that it is to replace.
func CopyAccess(old fs.FileInfo, path string) {
	mode := old.Mode().Perm()
	if os.Lchown(path, -1, groupOf(old)) != nil {
		mode &^= 0o070 // they were meant for other people
	}
	_ = os.Chmod(path, mode)
}
