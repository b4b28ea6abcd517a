package worker

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/internal/worker/script"
)

// hostNotesPath leads from a task's folder to the file in which its script notes failures.
const hostNotesPath = "../notes"

// longestArgument leaves most of what any system allows to the environment.
const longestArgument = 16 << 10

// shellArgs hands the shell the script: as an argument if it can be one, which saves a file.
func (a attempt) shellArgs(job *Job, parsed *script.Script, hasBash bool) ([]string, error) {
	// Under sshd, bash would read the user's .bashrc again.
	shell := script.Bash
	options := []string{"--norc"}
	if !hasBash {
		if piece := parsed.BashOnly(); piece != "" {
			return nil, unfit("needs bash for %.60q, and there is none on the site's PATH", piece)
		}
		shell, options = script.Sh, nil
	}
	text, err := strictText(job, parsed, shell, hostNotesPath)
	if err != nil {
		return nil, err
	}
	if len(text) <= longestArgument && !strings.ContainsRune(text, 0) {
		return append(options, "-c", text), nil
	}
	// The shell starts its own messages with the script's name, so keep that short.
	return append(options, "../script"), os.WriteFile(a.script(), []byte(text), 0o600)
}

// strictText is all that a shell is given to run.
func strictText(job *Job, parsed *script.Script, shell script.Shell, notesPath string) (string, error) {
	text, err := parsed.Strict(shell, notesPath)
	if err != nil {
		return "", unreadable(err)
	}
	if job.Umask != nil {
		text = fmt.Sprintf("umask %03o; %s", uint32(job.Umask.Perm()), text)
	}
	return text, nil
}

func unreadable(cause error) error {
	return fault(fmt.Sprintf("its command cannot be run (%v); correct it, or move it to a script under tools", cause))
}

// explain puts what a script has noted in place of how it ended. A note can turn a success into a failure.
func (a attempt) explain(notesPath string, exit int, ended error) error {
	if _, failed := errors.AsType[fault](ended); ended != nil && !failed {
		return ended
	}
	notes, _ := os.ReadFile(filepath.Join(a.task(), notesPath))
	if note, found := script.Failure(string(notes), exit); found {
		return noted(note)
	}
	return ended
}

// noted is a failure that the script has reported itself.
type noted script.Note

func (n noted) Error() string { return script.Note(n).String() }
func (n noted) Unwrap() error { return fault(n.Error()) }

// How long a task waits for the processes that it leaves running: for one that seems to have nothing
// more to do, and for any, unless the task has a timeout of its own.
const backgroundIdle, backgroundLimit = 5 * time.Second, 10 * time.Minute

func (a attempt) background(job *Job) *proc.Background {
	b := &proc.Background{Idle: backgroundIdle, Limit: backgroundLimit}
	if job.Timeout > 0 {
		b.Limit = math.MaxInt64
	}
	b.IsResult = func(path string) bool {
		name, inside := strings.CutPrefix(path, a.task()+"/")
		if job.Keep != "" {
			// All that the script writes is kept, but every process holds what it prints to.
			return inside && !strings.HasPrefix(name, job.Keep+"/")
		}
		return inside && slices.ContainsFunc(job.Outputs, func(output string) bool {
			return name == output || strings.HasPrefix(name, output+"/")
		})
	}
	return b
}

func leftRunning(name string) error {
	return fault(fmt.Sprintf("left %q running in the background for %v; have the command wait for it, or kill it",
		name, backgroundLimit))
}
