//go:build linux || darwin

package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(dir, script string) Command {
	env := []string{"PATH=" + os.Getenv("PATH")}
	return Command{Args: []string{"-c", script}, Dir: dir, Env: env, Output: io.Discard}
}

func newGuard(t *testing.T) *Guard {
	var guard Guard
	t.Cleanup(func() { must(t, guard.Close()) })
	return &guard
}

// strayFolder is a folder with a named pipe, "line". Its script "stray" sends its id there, holds the
// pipe for as long as it lives, and answers TERM by writing the file "termed".
type strayFolder string

func newStrayFolder(t *testing.T) strayFolder {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "line"), 0o600))
	stray := `exec 9>line >/dev/null 2>&1; trap ': >termed; ${1-exit}' TERM; echo $$ >&9; ` +
		`while :; do sleep 0.1 9>&-; done`
	must(t, os.WriteFile(filepath.Join(dir, "stray"), []byte(stray), 0o600))
	return strayFolder(dir)
}

// awaitStray returns the stray once it runs, and a function that waits for its end.
func (s strayFolder) awaitStray(t *testing.T) (process, func()) {
	line, err := os.Open(filepath.Join(string(s), "line"))
	must(t, err)
	text, err := bufio.NewReader(line).ReadString('\n')
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	must(t, err)
	stray, _ := inspect(pid)
	t.Cleanup(func() {
		line.Close()
		must(t, stray.signal(syscall.SIGKILL))
	})
	return stray, func() { _, _ = io.Copy(io.Discard, line) }
}

// begin runs a script, and returns a function that cancels it and waits.
func (s strayFolder) begin(t *testing.T, guard *Guard, script string) func() (Outcome, error) {
	ctx, cancel := context.WithCancel(t.Context())
	var outcome Outcome
	var err error
	ended := inBackground(func() { outcome, err = guard.Run(ctx, shell(string(s), script)) })
	return func() (Outcome, error) {
		cancel()
		<-ended
		return outcome, err
	}
}

func needSetsid(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs Linux and its setsid")
	}
}

// strayScripts each leave a single tie to the task.
var strayScripts = map[string]string{
	"group":  "(env -i PATH=\"$PATH\" sh stray &); exec env -i PATH=\"$PATH\" sleep 1000",
	"mark":   "(setsid sh stray &); sleep 1000",
	"parent": "env -i PATH=\"$PATH\" setsid sh stray & wait",
}

func TestTermReachesStrays(t *testing.T) {
	needSetsid(t)
	for name, script := range strayScripts {
		t.Run(name, func(t *testing.T) {
			s := newStrayFolder(t)
			stop := s.begin(t, newGuard(t), script)
			stray, _ := s.awaitStray(t)
			got, err := stop()
			_, absent := os.Stat(filepath.Join(string(s), "termed"))
			if err != nil || !got.Stopped || absent != nil || !stray.gone() {
				t.Errorf("Run = %+v, %v; TERM: %v; gone: %v", got, err, absent, stray.gone())
			}
		})
	}
}

func TestKillReachesAStrayWhoseParentDiedOfTerm(t *testing.T) {
	needSetsid(t)
	t.Parallel()
	s := newStrayFolder(t)
	stop := s.begin(t, newGuard(t), `env -i PATH="$PATH" setsid sh stray : & wait`)
	stray, _ := s.awaitStray(t)
	if _, err := stop(); err != nil || !stray.gone() {
		t.Errorf("Run = %v; gone: %v", err, stray.gone())
	}
}

func TestCommandThatIgnoresTermIsKilled(t *testing.T) {
	t.Parallel()
	s := newStrayFolder(t)
	stop := s.begin(t, newGuard(t), "echo deaf; exec sh stray :")
	s.awaitStray(t)
	got, err := stop()
	if err != nil || !got.Stopped || got.Signal != syscall.SIGKILL || got.Exit != 137 || got.Tail != "deaf\n" {
		t.Errorf("Run = %+v, %v", got, err)
	}
}

func TestStrayEndsWithTheCommand(t *testing.T) {
	needSetsid(t)
	s, guard := newStrayFolder(t), newGuard(t)
	var got Outcome
	var err error
	ended := inBackground(func() {
		const script = "(setsid sh stray &); until [ -e seen ]; do sleep 0.01; done"
		got, err = guard.Run(t.Context(), shell(string(s), script))
	})
	stray, _ := s.awaitStray(t)
	must(t, os.WriteFile(filepath.Join(string(s), "seen"), nil, 0o600))
	<-ended
	if err != nil || got.Exit != 0 || !stray.gone() {
		t.Errorf("Run = %+v, %v; gone: %v", got, err, stray.gone())
	}
}

func TestStrayWithNoTieIsReported(t *testing.T) {
	needSetsid(t)
	t.Parallel()
	s := newStrayFolder(t)
	const orphan = `until [ -e orphaned ]; do sleep 0.01; done; exec sh stray`
	stop := s.begin(t, newGuard(t), `(env -i PATH="$PATH" setsid sh -c '`+orphan+`' &); : >orphaned; sleep 1000`)
	s.awaitStray(t)
	if _, err := stop(); failure.KindOf(err) != failure.Unstopped {
		t.Errorf("Run = %v", err)
	}
}

func TestOtherTasksAreSpared(t *testing.T) {
	needSetsid(t)
	guard, first, second := newGuard(t), newStrayFolder(t), newStrayFolder(t)
	stopFirst := first.begin(t, guard, strayScripts["mark"])
	first.awaitStray(t)
	// The first's mark is now the start of the second's.
	guard.marks.Store(9)
	stopSecond := second.begin(t, guard, strayScripts["mark"])
	bystander, _ := second.awaitStray(t)
	_, err := stopFirst()
	must(t, err)
	// A process that once had the bystander's id.
	earlier := bystander
	earlier.started--
	must(t, earlier.signal(syscall.SIGKILL))
	if bystander.gone() {
		t.Error("another task's process was ended")
	}
	_, err = stopSecond()
	must(t, err)
	if _, err := os.Stat(filepath.Join(string(second), "termed")); err != nil {
		t.Error("another task's process did not live to get its own TERM")
	}
}

func TestTasksDieWithTheirOwner(t *testing.T) {
	const variable = "PROC_TEST_SCRIPT"
	if script := os.Getenv(variable); script != "" {
		guard := newGuard(t)
		go func() { _, _ = guard.Run(t.Context(), shell("", script)) }()
		// Die only once the task is in the list of sessions.
		_, _ = io.Copy(io.Discard, os.Stdin)
		for listed := make([]byte, 16); strings.Trim(string(listed), "\x00") == ""; {
			_, _ = guard.sessionList.file.ReadAt(listed, 0)
		}
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	}
	self, err := os.Executable()
	must(t, err)
	for name, script := range strayScripts {
		t.Run(name, func(t *testing.T) {
			if name != "group" {
				needSetsid(t)
			}
			s := newStrayFolder(t)
			owner := exec.Command(self, "-test.run=^TestTasksDieWithTheirOwner$")
			owner.Dir, owner.Env = string(s), append(os.Environ(), variable+"="+script)
			trigger, err := owner.StdinPipe()
			must(t, err)
			must(t, owner.Start())
			_, awaitEnd := s.awaitStray(t)
			trigger.Close()
			if err := owner.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
				t.Errorf("the owner ended with %v", err)
			}
			if !waitFor(20*killGrace, inBackground(awaitEnd)) {
				t.Error("the task lives on")
			}
		})
	}
}

func TestPeakMemoryIsNeverOurs(t *testing.T) {
	const mib = 1 << 20
	ballast := []byte(strings.Repeat("x", 16*mib))
	guard := newGuard(t)
	small, err := guard.Run(t.Context(), shell("", "true"))
	must(t, err)
	var own syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	size := peakBytes(&own) + 32*mib
	allocate := fmt.Sprintf("dd if=/dev/zero of=/dev/null count=1 bs=%d; true", size)
	large, err := guard.Run(t.Context(), shell("", allocate))
	must(t, err)
	if small.PeakMemory != 0 || large.PeakMemory < size-4*mib || large.PeakMemory > size+16*mib || large.CPU <= 0 {
		t.Errorf("a small task gave %+v, and one of %d bytes %+v", small, size, large)
	}
	runtime.KeepAlive(ballast)
}
