package store

import (
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// TooRecent reports whether a file that changed at this time might change again within the same tick of its
// file system's clock, and so show the same time.
func TooRecent(changed time.Time) bool { return time.Since(changed).Abs() < clockTick(changed) }

// clockTick is at least as long as a tick of the clock that gave this time.
func clockTick(changed time.Time) time.Duration {
	// A round time suggests a file system with a coarse clock, such as FAT.
	if changed.Nanosecond()%int(10*time.Millisecond) == 0 {
		return 2500 * time.Millisecond
	}
	return 25 * time.Millisecond
}

// metadata is what can be told of a file or folder without reading it.
type metadata struct {
	// stamp sums up names, sizes, modes, inodes and times. Stamps are only ever compared for equality,
	// so a wrong clock or a date in the future does no harm; and the time of change is in them, which
	// no program can set back.
	stamp Hash
	// renameStamp is like stamp, but leaves out what a rename changes.
	renameStamp Hash
	// changed is the latest time of change.
	changed time.Time
	dates   archive.Dates
	// bytes is the size of all the plain files.
	bytes int64
}

// showsEditsSince reports whether content has at most been renamed since it had the metadata before, and
// whether any later edit will change its stamp. An edit sets a file's date to the present, which shows
// unless its date was the present already.
func (m metadata) showsEditsSince(before metadata) bool {
	return m.renameStamp == before.renameStamp && !TooRecent(time.Unix(0, m.dates.Newest))
}

// readMetadata gathers the metadata of a file, or of a folder and all that it holds.
func readMetadata(path string, info fs.FileInfo, links archive.Links) (metadata, error) {
	var meta metadata
	var times []int64
	stamp := newDigest()
	renameStamp := newDigest()
	include := func(_, name string, info fs.FileInfo) error {
		inode, changed := Inode(info)
		if changed.After(meta.changed) {
			meta.changed = changed
		}
		modified := info.ModTime().UnixNano()
		fmt.Fprintln(stamp, name, info.Size(), uint32(info.Mode()), inode, modified, changed.UnixNano())
		fmt.Fprintln(renameStamp, name, uint32(info.Mode()), inode)
		if info.Mode().IsRegular() {
			fmt.Fprintln(renameStamp, info.Size(), modified)
			times = append(times, modified)
			meta.bytes += info.Size()
		}
		return nil
	}
	err := include("", "", info)
	if info.IsDir() {
		err = archive.Walk(path, links, include)
	}
	meta.stamp = stamp.ref().Hash[:32]
	meta.renameStamp = renameStamp.ref().Hash
	meta.dates = archive.NewDates(times)
	return meta, err
}

// statOutput is os.Stat and readMetadata for an output, whose inner links are not followed.
func statOutput(path string) (fs.FileInfo, metadata, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, metadata{}, err
	}
	meta, err := readMetadata(path, info, archive.KeepLinks)
	return info, meta, err
}

// fileMetadata is readMetadata for a plain file, for which it cannot fail.
func fileMetadata(info fs.FileInfo) metadata {
	meta, _ := readMetadata("", info, archive.KeepLinks)
	return meta
}
