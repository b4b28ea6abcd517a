//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

// trial is a workflow's folder, and a folder outside it in which tasks count their starts.
type trial struct {
	*testing.T
	dir, marks string
	// program is the build that the trial runs.
	program string
}

// mark starts a task's script. hold makes it wait there until the trial calls release.
const (
	mark = `echo >> "$MARKS"/`
	hold = `until [ -e "$MARKS/go" ] || [ ! -e "$MARKS" ]; do sleep 0.05; done; `
)

func newTrial(t *testing.T, platform, workflow string) trial {
	tr := trial{T: t, dir: t.TempDir(), marks: t.TempDir(), program: program()}
	write(t, tr.dir, "platform.yaml", platform)
	write(t, tr.dir, "workflow.yaml", workflow)
	return tr
}

func (tr trial) check(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

func (tr trial) release() { write(tr.T, tr.marks, "go", "") }

func (tr trial) starts(task string) int {
	data, _ := os.ReadFile(filepath.Join(tr.marks, task))
	return len(data)
}

func (tr trial) requireStarts(want map[string]int) {
	tr.Helper()
	for task, times := range want {
		if got := tr.starts(task); got != times {
			tr.Errorf("%s started %d times, want %d", task, got, times)
		}
	}
}

// process is the program under way. Its output goes to a file, which jobs that outlive it cannot hold up.
type process struct {
	trial
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (tr trial) start(env string, args ...string) *process {
	tr.Helper()
	log, err := os.Create(filepath.Join(tr.TempDir(), "log"))
	tr.check(err)
	defer log.Close()
	cmd := command(tr.T, tr.dir, tr.program, args...)
	p := &process{trial: tr, cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	p.cmd.Env = append(p.cmd.Env, strings.Fields("MARKS="+tr.marks+" "+env)...)
	p.cmd.Stdout = log
	p.cmd.Stderr = log
	tr.check(p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	return p
}

func (p *process) output() string { return string(read(p.T, p.log)) }

// wait returns the exit status, or -1 for a process that was killed.
func (p *process) wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// ends requires an exit status, and output with each of the texts.
func (p *process) ends(status int, texts ...string) string {
	p.Helper()
	got := p.wait()
	output := p.output()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			p.Fatalf("%v did not say %q:\n%s", p.cmd.Args[1:], text, output)
		}
	}
	if got != status {
		p.Fatalf("%v: exit status %d, want %d:\n%s", p.cmd.Args[1:], got, status, output)
	}
	return output
}

// until waits for something that must happen while the process runs.
func (p *process) until(happened func() bool) {
	p.Helper()
	for !happened() {
		select {
		case <-p.exited:
			p.Fatalf("the run ended early:\n%s", p.output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) untilStarted(task string) { p.until(func() bool { return p.starts(task) > 0 }) }
func (p *process) untilSaid(text string) {
	p.until(func() bool { return strings.Contains(p.output(), text) })
}

func (tr trial) do(args ...string) *process { return tr.start("", args...) }

// committed names the tasks that the state has a result for.
func (tr trial) committed() (tasks []string) {
	s, err := state.Read(filepath.Join(tr.dir, ".tierwise"))
	if errors.Is(err, state.ErrNone) {
		return nil
	}
	tr.check(err)
	defer s.Close()
	known, err := s.Known("workflow.yaml")
	tr.check(err)
	for _, result := range known.Results {
		tasks = append(tasks, result.Task)
	}
	return tasks
}

// listing describes everything in the workflow's folder but the state, by path.
func (tr trial) listing() map[string]string {
	entries := map[string]string{}
	tr.check(fs.WalkDir(os.DirFS(tr.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".tierwise" {
			return fs.SkipDir
		}
		if err != nil || name == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(filepath.Join(tr.dir, name))
		if info.Mode().IsRegular() {
			content = string(read(tr.T, tr.dir, name))
		}
		entries[name] = fmt.Sprint(info.Mode(), " ", content)
		return nil
	}))
	return entries
}

// outputOf runs another program in a folder.
func outputOf(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Program(t, name), args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir())
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return string(output)
}
