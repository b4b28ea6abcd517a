package store

import (
	"io/fs"
	"time"
)

// Inode returns a file's inode, and when it or its content last changed. No program can set that back.
func Inode(info fs.FileInfo) (number uint64, changed time.Time) { return identity(info) }

// TooRecent reports whether a file that changed then might change again, and show the same time.
func TooRecent(changed time.Time) bool { return justNow(changed) }
