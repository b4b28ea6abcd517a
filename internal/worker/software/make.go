package software

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// A conda environment has its own path written into its files, so it cannot be made aside and renamed. Each
// try is made in a folder of its own, and counts once the marker, a link named by the file's content, leads to
// it. The lock only saves work: where locks do not reach from one node to another, the first link still wins.

// lockPause is the time between two looks at a lock that another holds.
const lockPause = 100 * time.Millisecond

// marker is the path of the link to the environment made from some content.
type marker string

// markerFor includes the folder, so that an environment which has been moved with it is made again.
func (s *Site) markerFor(content string) marker {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s %s", s.dir, runtime.GOOS, runtime.GOARCH, content))
	return marker(filepath.Join(s.dir, fmt.Sprintf("%.10x", sum)))
}

// prefix returns the finished environment, or "".
func (m marker) prefix() string {
	prefix, err := os.Readlink(string(m))
	if err != nil || !isPrefix(prefix) {
		return ""
	}
	return prefix
}

// tries is how the paths of this machine's tries begin.
func (m marker) tries() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s-%.3x-", m, sha256.Sum256([]byte(host)))
}

// clear removes a link whose environment is gone, and what this machine's killed tries have left. The caller
// holds the lock. Another machine may be at work even so.
func (m marker) clear() {
	target, err := os.Readlink(string(m))
	if err == nil && !isPrefix(target) {
		_ = os.Remove(string(m))
	}
	dir, start := filepath.Split(m.tries())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) {
			_ = archive.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// ensureMade returns the environment made from a task's file, which any worker on the site may have made.
func (s *Site) ensureMade(ctx context.Context, r Request, env Env) (string, error) {
	done := s.markerFor(r.Conda.Content)
	if prefix := done.prefix(); prefix != "" {
		return prefix, nil
	}
	programs, err := condaPrograms(env)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	// One lock serves all environments, because two runs of conda can damage the cache of packages that they share.
	lock := flock.New(filepath.Join(s.dir, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	defer lock.Close()
	for held := false; ; {
		if prefix := done.prefix(); prefix != "" {
			return prefix, nil
		}
		if held {
			done.clear()
			return s.makeAndMark(ctx, r, env, programs[0], done)
		}
		held, err = tryLock(ctx, lock)
		if err != nil {
			return "", err
		}
	}
}

// tryLock takes the lock, or else pauses.
func tryLock(ctx context.Context, lock *flock.Flock) (held bool, err error) {
	held, err = lock.TryLock()
	if err != nil {
		return false, fmt.Errorf("locking %s, which needs a file system with locks: %w", lock.Path(), err)
	}
	if held {
		return true, nil
	}
	if pause.For(ctx, lockPause) != nil {
		return false, context.Cause(ctx)
	}
	return false, nil
}

func (s *Site) makeAndMark(ctx context.Context, r Request, env Env, program string, done marker) (string, error) {
	prefix := done.tries() + strings.ToLower(rand.Text()[:6])
	err := s.create(ctx, r, env, program, prefix)
	if err == nil {
		err = os.Symlink(prefix, string(done))
	}
	if err == nil {
		return prefix, nil
	}
	if first := done.prefix(); errors.Is(err, fs.ErrExist) && first != "" {
		// Over NFS, a link that has been made can be reported as there already.
		if first != prefix {
			_ = archive.Remove(prefix)
		}
		return first, nil
	}
	_ = archive.Remove(prefix)
	return "", err
}

// createSettings take the place of options that only some versions have.
var createSettings = []string{
	"CONDA_ALWAYS_YES=true", "MAMBA_ALWAYS_YES=true",
	// The user's own list of environments is no place for these. Only conda has a setting for that.
	"CONDA_REGISTER_ENVS=false",
	// Otherwise pip passes over a package that the user has in ~/.local, or installs it there.
	"PYTHONNOUSERSITE=1", "PIP_USER=false",
}

// create has a program make the environment of a task's file at prefix.
func (s *Site) create(ctx context.Context, r Request, env Env, program, prefix string) error {
	name := filepath.Base(program)
	// The programs tell a file's format by its name.
	file := filepath.Join(r.Scratch, "packages.txt")
	args := []string{"create"}
	if r.Conda.IsYAML() {
		file = filepath.Join(r.Scratch, "environment.yaml")
	}
	if r.Conda.IsYAML() && name != "micromamba" {
		args = []string{"env", "create"}
	}
	if err := os.WriteFile(file, []byte(r.Conda.Content), 0o600); err != nil {
		return err
	}
	args = append(args, "--prefix", prefix, "--file", file)
	end, err := s.run(ctx, r, programCommand(programEnv(env).with(createSettings...), program, args...), s.makeLimit)
	if err != nil {
		return err
	}
	if end.fault == "" && !isPrefix(prefix) {
		end.fault = "it made nothing"
	}
	if end.fault != "" {
		const text = "%s could not make the conda environment of %s (%s); " +
			"correct that file, or check that the site can reach its channels"
		return failed(end.tail, text, name, r.Conda.File, end.fault)
	}
	return nil
}
