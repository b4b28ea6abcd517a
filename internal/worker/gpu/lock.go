package gpu

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lock keeps the user's other workers on this machine from a device, whatever their project or site. It returns
// nil if one of them has it. A lock ends with its process, as the process's tasks do.
func (p *Pool) lock(device string) (unlock func(), err error) {
	if p.allocated {
		return func() {}, nil
	}
	path, err := p.lockPath(device)
	if err != nil {
		return nil, lockError(device, err)
	}
	// NFS grants an exclusive lock only on a file that is open for writing.
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR))
	locked, err := file.TryLock()
	if err != nil {
		return nil, lockError(device, err)
	}
	if !locked {
		return nil, nil
	}
	// Old files are cleared from the temporary folder, and a second file would give a second lock.
	_ = os.Chtimes(path, time.Now(), time.Now())
	return func() { _ = file.Unlock() }, nil
}

func lockError(device string, cause error) error {
	return fmt.Errorf("locking GPU %s: %w; set the site's TMPDIR to a folder of yours that has locks", device, cause)
}

// lockPath names the host, since machines may share a temporary folder, and any Slurm job, since each may number
// its devices from 0.
func (p *Pool) lockPath(device string) (string, error) {
	temporary, _ := p.lookup("TMPDIR")
	if temporary == "" {
		temporary = os.TempDir()
	}
	dir := filepath.Join(temporary, fmt.Sprint("tierwise-gpus-", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	host, err := os.Hostname()
	name := url.PathEscape(fmt.Sprintf("%s+%s+%s.lock", host, p.slurmJob(), device))
	return filepath.Join(dir, name), err
}
