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

// inheritGroup gives a file or folder the group that it would have got if it had been made within folder.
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
		if err == nil {
			inheritEntry(path, info, groupOf(parent), setgid)
		}
		return nil
	})
}

// inheritEntry gives one file or folder a group. If that works, a folder gets the setgid bit too.
func inheritEntry(path string, info fs.FileInfo, group int, setgid fs.FileMode) {
	err := os.Lchown(path, -1, group)
	if err == nil && info.IsDir() {
		_ = os.Chmod(path, info.Mode().Perm()|setgid)
	}
}

// CopyAccess gives a file the group and the permissions of the one that it is to replace.
func CopyAccess(old fs.FileInfo, path string) {
	mode := old.Mode().Perm()
	if err := os.Lchown(path, -1, groupOf(old)); err != nil {
		mode &^= 0o070 // These permissions were meant for a different group.
	}
	_ = os.Chmod(path, mode)
}
