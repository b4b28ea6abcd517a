package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tierwise/tierwise/internal/base/atomicfile"
	"github.com/tierwise/tierwise/internal/site/builds"
	"github.com/tierwise/tierwise/internal/site/local"
)

// Install readies this machine to be the login node. It lays dir out as package ssh does, with a copy
// of the host's program that the compute nodes can run, and returns the host that is to be used.
func Install(ctx context.Context, host local.Host, dir, project string) (local.Host, error) {
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return host, fmt.Errorf("slurm.dir is relative to the home folder: %w", err)
		}
		dir = filepath.Join(home, strings.TrimPrefix(cmp.Or(dir, ".cache/tierwise")+"/", "~/"))
	}
	program, err := copyProgram(ctx, host.Executable, filepath.Join(dir, "bin"))
	if err != nil {
		return host, fmt.Errorf("saving the worker in %s: %w", dir, err)
	}
	host.Executable = program
	host.Dir = filepath.Join(dir, "projects", project)
	return host, nil
}

func copyProgram(ctx context.Context, from, bin string) (string, error) {
	program, err := builds.Open(ctx, from)
	if err != nil {
		return "", err
	}
	defer program.Close()
	path := filepath.Join(bin, string(program.Ref.Hash), builds.InstalledName)
	// This keeps a worker of another build from removing ours before it has started.
	now := time.Now()
	_ = os.Chtimes(filepath.Dir(path), now, now)
	if info, err := os.Stat(path); err == nil && info.Size() == program.Ref.Size {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// A process forked meanwhile would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, atomicfile.Write(path, 0o700, func(file *os.File) error {
		_, err := io.Copy(file, program.Content())
		return errors.Join(err, file.Chmod(0o700))
	})
}
