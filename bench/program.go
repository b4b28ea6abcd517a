package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// program is the real command, built for measurements that include reading and writing.
type program struct{ dir string }

func buildProgram() (program, error) {
	dir, err := os.MkdirTemp("", "tierwise-bench")
	if err != nil {
		return program{}, err
	}
	p := program{dir}
	build := exec.Command("go", "build", "-o", p.path("tierwise"), "github.com/tierwise/tierwise/cmd/tierwise")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		p.remove()
		return p, fmt.Errorf("building tierwise: %w: %s", err, out)
	}
	return p, nil
}

func (p program) path(name string) string { return filepath.Join(p.dir, name) }

func (p program) remove() { _ = os.RemoveAll(p.dir) }

// usage is the wall time and peak memory of one command.
type usage struct{ seconds, mebibytes float64 }

func measure(cmd *exec.Cmd) (usage, error) {
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return usage{}, fmt.Errorf("%v: %w: %s", cmd.Args, err, out)
	}
	return usage{time.Since(began).Seconds(), peakBytes(cmd.ProcessState) / (1 << 20)}, nil
}

func (p program) run(args ...string) (usage, error) {
	return measure(exec.Command(p.path("tierwise"), args...))
}
