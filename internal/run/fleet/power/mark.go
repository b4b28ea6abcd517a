package power

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/worker/proc"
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
func (s *Switch) markedWatcher() (watcher proc.ID) {
	text, _ := os.ReadFile(s.markPath())
	_, _ = fmt.Sscanf(string(text), string(working)+watcherLine, &watcher.Pid, &watcher.Born)
	return watcher
}

func (s *Switch) markPath() string {
	return filepath.Join(s.controller.Marks, markPrefix+url.PathEscape(s.spec.Name))
}

// mark reads the VM's mark. One that is cut short counts as working.
func (s *Switch) mark() mark {
	text, err := os.ReadFile(s.markPath())
	switch {
	case err != nil:
		return unmarked
	case mark(text) == idle:
		return idle
	}
	return working
}

// setMark waits for the disk, since the VM stays on if this machine loses power.
func (s *Switch) setMark(m mark) error {
	if err := os.MkdirAll(s.controller.Marks, 0o700); err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if !s.controller.inCharge.Load() {
		// A guest never replaces what a run wrote.
		flags |= os.O_EXCL
	}
	file, err := os.OpenFile(s.markPath(), flags, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(string(m))
	return errors.Join(err, file.Sync(), file.Close())
}
