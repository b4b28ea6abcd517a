package power

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

// mark is what a project knows of a VM that may be on.
type mark string

const (
	unmarked mark = ""
	// working is a run's mark. If that run was killed its jobs go on, so no guest stops the VM.
	working mark = "working\n"
	// idle lets whoever is last stop the VM.
	idle mark = "idle\n"

	markPrefix = "vm-"
	// watcherLine follows working, to say which process watches over the run.
	watcherLine = "watcher %d %d\n"
)

func workingUnder(watcher proc.ID) mark {
	return working + mark(fmt.Sprintf(watcherLine, watcher.Pid, watcher.Born))
}

// markedWatcher returns the watcher that the mark names, or else one that is not alive.
func (f vmFiles) markedWatcher() (watcher proc.ID) {
	text, _ := os.ReadFile(f.markPath())
	_, _ = fmt.Sscanf(string(text), string(working)+watcherLine, &watcher.Pid, &watcher.Born)
	return watcher
}

func (f vmFiles) markPath() string {
	return filepath.Join(f.controller.Marks, markPrefix+url.PathEscape(f.spec.Name))
}

// IsLeftOn reports whether some process of the project has a VM on, and has yet to stop it.
func (c *Controller) IsLeftOn(spec *platform.Site) bool {
	return spec.Stop != "" && vmFiles{controller: c, spec: spec}.mark() != unmarked
}

// mark reads the VM's mark. One that is cut short counts as working.
func (f vmFiles) mark() mark {
	text, err := os.ReadFile(f.markPath())
	switch {
	case err != nil:
		return unmarked
	case mark(text) == idle:
		return idle
	}
	return working
}

// setMark waits for the disk, since the VM stays on if this machine loses power.
func (f vmFiles) setMark(m mark) error {
	if err := os.MkdirAll(f.controller.Marks, 0o700); err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if !f.controller.holdsProject.Load() {
		// A guest never replaces what a run wrote.
		flags |= os.O_EXCL
	}
	file, err := os.OpenFile(f.markPath(), flags, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(string(m))
	return errors.Join(err, file.Sync(), file.Close())
}
