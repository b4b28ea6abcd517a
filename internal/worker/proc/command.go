// Package proc starts processes and makes sure that they end.
//
// Guard runs a task's shell, and ends every process that descends from it, even if this process is killed.
// Child is a helper process that serves us over its standard input and output. Cleanup ends what no signal
// reaches, such as a container. Output runs a program for what it prints.
package proc

import (
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// TermGrace is how long a task has between TERM and KILL.
	TermGrace = 3 * time.Second
	// killGrace is how long a process may take to die of KILL. A large one has much to give back.
	killGrace = 5 * time.Second
	// drainGrace bounds the wait for the last output of a process that has ended.
	drainGrace = time.Second
)

// Shell is the path of sh.
var Shell = sync.OnceValue(func() string {
	if path, err := exec.LookPath("sh"); err == nil {
		return path
	}
	return "/bin/sh"
})

// Quote returns text as one word of a POSIX script. Unlike bash.Join, it takes line breaks and control
// characters, which the value of a variable may hold.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Command is a run of the shell, with no terminal.
type Command struct {
	// Shell is the path of the shell, or "" for sh.
	Shell string
	// Args follow the shell's own name.
	Args []string
	// Direct, if set, is started in place of the shell. If it cannot be, the shell is run after all: it can run a
	// script that has no #! line, and otherwise says what is wrong.
	Direct *Program
	Dir    string
	// System may give the command namespaces of its own.
	System syscall.SysProcAttr
	// Env names each variable once.
	Env []string
	// Input is all of standard input. It goes through a pipe, and so may be secret.
	Input string
	// Output takes standard output and error, and is not written to after Run has returned. Its
	// errors are ignored.
	Output io.Writer
	// Grace, unless 0, takes the place of TermGrace.
	Grace time.Duration
	// TailSize is how many bytes of the output Outcome.Tail keeps.
	TailSize int
	// HelpersMayOutlive is for a command, such as a container engine, whose helper processes may outlive it
	// and are not ours to end. They then inherit its output only if it hands that on.
	HelpersMayOutlive bool
	// Background, if set, has a command that succeeds wait for the processes that it leaves running.
	Background *Background
	// Watch, if set, is given the id of the command's session. No other session gets that id until unwatch
	// is called.
	Watch func(session int) (unwatch func())
}

// Program is what a shell would replace itself with.
type Program struct {
	// Path is absolute, or starts from the command's Dir.
	Path string
	// Args begin with the program's own name.
	Args []string
	Env  []string
}

// Background says how to wait for the processes that a command leaves running. One that is at work,
// is a shell, or has a result open for writing may have more to write. Others, such as a server that
// the command has finished with, are ended once they have been idle for a while.
type Background struct {
	// IsResult reports whether a path is one that the command is to write.
	IsResult func(path string) bool
	// Idle is how long to wait once all the processes are idle. Limit bounds the whole wait.
	Idle, Limit time.Duration
}

// Outcome is how a command ended.
type Outcome struct {
	// Exit is the exit status, 128 + Signal, or -1 if the command never ran or has not ended.
	Exit int
	// Signal is what killed the command, or 0.
	Signal syscall.Signal
	// Stopped means that the context ended first. Otherwise no signal was ours.
	Stopped bool
	// Unfinished names a process that was still running in the background at the limit, or is "".
	Unfinished string
	// Tail is the end of its standard output and error.
	Tail    string
	Elapsed time.Duration
	// CPU and PeakMemory cover the shell and the processes that it waited for. PeakMemory is that
	// of the largest, in bytes, or 0 if it cannot be told from our own.
	CPU        time.Duration
	PeakMemory int64
}
