package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

const (
	shell = "/bin/sh"
	// controlFolder lies beside the task's, within the container too. It holds the script, and
	// what init.sh has to tell us.
	controlFolder = "control"
	taskMount     = "/tierwise/task"
	controlMount  = "/tierwise/" + controlFolder
)

// NotesPath leads from a task's folder to a file that both it and the worker can reach.
const NotesPath = "../" + controlFolder + "/notes"

// Task is a script to run in an image.
type Task struct {
	Image string
	// Dir is its working folder. The folder above that is ours to write in, and the caller's to remove.
	Dir string
	// BashScript is run if the image has bash, and otherwise ShScript. That is "" if sh will not do.
	BashScript, ShScript string
	// Idle and Limit are as in proc.Background.
	Idle, Limit time.Duration
	// Env is added to the image's environment. Its values may be secret.
	Env []string
	// Needs are programs that the image must have.
	Needs []string
	// Cores is the share that the engine is to enforce if it can, or 0.
	Cores float64
}

// Box is a container that is ready to start.
type Box struct {
	// Command runs the task, and ends with its exit status.
	Command proc.Command

	task   Task
	engine engine
	// name and removal are set if the container can outlive Command.
	name    string
	removal *proc.Undo
	// doubtImage has the next task check that the image is still there.
	doubtImage func()
}

// Prepare gets a task's image, and returns a box that must be closed. If the site cannot run the
// image, the error has the kind Unfit.
func (e *Engines) Prepare(ctx context.Context, task Task) (*Box, error) {
	if err := ValidImage(task.Image); err != nil {
		return nil, err
	}
	b := &Box{task: task, doubtImage: func() {}}
	local, err := e.obtain(ctx, b)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(b.control(), 0o700); err != nil {
		return nil, err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(b.control(), "bash"), []byte(task.BashScript), 0o600),
		os.WriteFile(filepath.Join(b.control(), "sh"), []byte(task.ShScript), 0o600))
	if err != nil {
		return nil, err
	}
	b.engine = local.engine
	if err := b.engine.launch(b, local.name); err != nil {
		return nil, fmt.Errorf("preparing to run %s: %w", b.engine.name(), err)
	}
	b.Command.Input = initInput(task)
	return b, nil
}

func (b *Box) outer() string   { return filepath.Dir(b.task.Dir) }
func (b *Box) control() string { return filepath.Join(b.outer(), controlFolder) }

// Detached reports whether the task's processes are the engine's, and do not descend from Command.
func (b *Box) Detached() bool { return b.removal != nil }

// Close makes sure that the container is gone, as it is if Command succeeded. An error has the
// kind Unstopped.
func (b *Box) Close(succeeded bool) error {
	switch {
	case b.removal == nil:
	case succeeded:
		b.removal.Dismiss()
	default:
		if err := b.removal.Run(); err != nil {
			return failure.As(failure.Unstopped, fmt.Errorf("%s did not remove the container %s: %s", b.engine.name(), b.name, reason(err.Error())))
		}
	}
	return nil
}

// Unfinished names a process that was still running in the background at the task's Limit, or is "".
func (b *Box) Unfinished() string {
	name, _ := os.ReadFile(filepath.Join(b.control(), "unfinished"))
	return strings.TrimSpace(string(name))
}

// Refusal says why the script never began, as an error of the kind Unfit, or is nil if it did.
// The status of Command cannot tell, as a script may exit with 125 or 255 just as an engine does.
func (b *Box) Refusal(exit int, said string) error {
	if _, err := os.Stat(filepath.Join(b.control(), "began")); err == nil {
		return nil
	}
	if text, _ := os.ReadFile(filepath.Join(b.control(), "lacking")); len(text) > 0 {
		return unfit("needs %s, not found in the image %s", strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", ", "), b.task.Image)
	}
	b.doubtImage()
	return unfit("%s could not start %s in the image %s (exit status %d): %s", b.engine.name(), shell, b.task.Image, exit, reason(said))
}
