package share

import "golang.org/x/sys/unix"

// datesShowEdits reports whether every edit of a file in dir changes its date. On a tmpfs, a write to mapped
// memory that has been read before does not.
func datesShowEdits(dir string) bool {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return err != nil || disk.Type != unix.TMPFS_MAGIC
}
