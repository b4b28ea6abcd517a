package device

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Sweep clears away what a killed run left: its attempts, and its drafts and unfinished files,
// except those from which a transfer resumes. The caller holds the project's lock.
func (s *Site) Sweep() error {
	entries, err := os.ReadDir(s.blobs.Scratch())
	for _, entry := range entries {
		// A umask probe may be that of a process that is opening the device without the lock.
		if name := entry.Name(); !strings.HasPrefix(name, "umask-") {
			err = errors.Join(err, archive.Remove(filepath.Join(s.blobs.Scratch(), name)))
		}
	}
	return errors.Join(err, s.runner.Sweep(nil), s.trimFailures(maxSavedBytes))
}

// Purge removes all blobs, logs and work folders, and leaves the site usable. The caller holds the
// project's lock, and is running no job.
func (s *Site) Purge() (freedBytes int64, err error) {
	for _, name := range []string{blobsFolder, workFolder, failedFolder} {
		folder := archive.ManagedFolder(filepath.Join(s.dir, name))
		before := archive.Size(folder)
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			err = errors.Join(err, archive.Remove(filepath.Join(folder, entry.Name())))
		}
		freedBytes += max(0, before-archive.Size(folder))
	}
	return freedBytes, errors.Join(err, os.MkdirAll(s.blobs.Scratch(), 0o700))
}
