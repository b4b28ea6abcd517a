package device

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/tree"
)

// Sweep clears away what a killed run left: its attempts, and its drafts and unfinished files,
// except those from which a transfer resumes. The caller holds the project's lock.
func (s *Site) Sweep() error {
	entries, err := os.ReadDir(s.blobs.Scratch())
	for _, entry := range entries {
		// A umask probe may be that of a process that is opening the device without the lock.
		if name := entry.Name(); !strings.HasPrefix(name, "umask-") {
			err = errors.Join(err, tree.Remove(filepath.Join(s.blobs.Scratch(), name)))
		}
	}
	return errors.Join(err, s.runner.Sweep(nil))
}

// ownEntries match all that the device puts in each of its folders. One may be a link to a larger disk,
// on which the user keeps other things too.
var ownEntries = []struct {
	folder string
	names  *regexp.Regexp
}{
	{blobsFolder, regexp.MustCompile(`^([0-9a-f]{2}|tmp|partial)$`)},
	{workFolder, regexp.MustCompile(`^(logs|images|failed|[A-Za-z0-9-]+-[0-9]+)$`)},
	{failedFolder, regexp.MustCompile(`^[A-Za-z0-9-]+$`)},
}

// Purge removes all blobs, logs and work folders, and leaves the site usable. The caller holds the
// project's lock, and is running no job.
func (s *Site) Purge() (freedBytes int64, err error) {
	for _, own := range ownEntries {
		entries, unread := os.ReadDir(filepath.Join(s.dir, own.folder))
		if !errors.Is(unread, fs.ErrNotExist) {
			err = errors.Join(err, unread)
		}
		for _, entry := range entries {
			if path := filepath.Join(s.dir, own.folder, entry.Name()); entry.IsDir() && own.names.MatchString(entry.Name()) {
				before := tree.Size(path)
				err = errors.Join(err, tree.Remove(path))
				freedBytes += max(0, before-tree.Size(path))
			}
		}
	}
	return freedBytes, errors.Join(err, os.MkdirAll(s.blobs.Scratch(), 0o700))
}
