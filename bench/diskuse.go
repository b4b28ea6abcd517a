package main

import (
	"io/fs"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

// diskUse adds up the sizes of a folder's files. One with several names counts once.
func diskUse(dir string) (bytes int64) {
	seen := map[uint64]bool{}
	// A run may remove files meanwhile, so errors are passed over.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // see above
		}
		if info, err := entry.Info(); err == nil {
			inode, _ := store.Inode(info)
			if !seen[inode] {
				bytes += info.Size()
			}
			seen[inode] = true
		}
		return nil
	})
	return bytes
}

// watchDiskUse samples diskUse until stop, which returns the most that it saw.
func watchDiskUse(dir string) (stop func() (peak int64)) {
	const every = 50 * time.Millisecond
	result := make(chan int64)
	go func() {
		var peak int64
		for {
			peak = max(peak, diskUse(dir))
			select {
			case result <- peak:
				return
			case <-time.After(every):
			}
		}
	}()
	return func() int64 { return max(<-result, diskUse(dir)) }
}
