//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/platform"
)

// behindSSH is a platform whose VM is far faster than the device, so that free tasks go there.
func behindSSH(reach platform.SSH, cores int) string {
	return fmt.Sprintf(`sites:
  laptop: {kind: device}
  server: {kind: vm, speed: 100, cores: %d, ssh: {host: %s, config: %q, dir: %q}}
`, cores, reach.Host, reach.Config, reach.Dir)
}

// held makes a file on the VM, and holds there the task that uses it.
const held = `tasks:
  make: {outputs: made, run: '` + mark + `make; echo precious > made', env: MARKS}
  use:
    inputs: made
    outputs: out
    run: echo $PPID > "$MARKS/worker"; echo working; ` + mark + `use; ` + hold + `cp made out
    env: MARKS
`

func newLink(t *testing.T, workflow string) (trial, *sshd.Proxy, platform.SSH) {
	t.Parallel()
	proxy, reach := sshd.NewProxy(t, sshd.Start(t))
	return newTrial(t, behindSSH(reach, 1), workflow), proxy, reach
}

func (tr trial) requireOut(starts map[string]int) {
	tr.Helper()
	tr.requireStarts(starts)
	if string(read(tr.T, tr.dir, "out")) != "precious\n" {
		tr.Error("the result is wrong")
	}
}

func TestATaskRidesOutABrokenLink(t *testing.T) {
	for name, breakLink := range map[string]func(*sshd.Proxy){"cut": (*sshd.Proxy).Cut, "stall": (*sshd.Proxy).Stall} {
		t.Run(name, func(t *testing.T) {
			tr, proxy, _ := newLink(t, held)
			p := tr.do("run", ".", "--patience", "15s")
			p.untilStarted("use")
			breakLink(proxy)
			tr.release()
			p.ends(0, "reconnecting")
			tr.requireOut(map[string]int{"make": 1, "use": 1})
		})
	}
}

func TestATransferRidesOutABrokenLink(t *testing.T) {
	const size = 24 << 20
	const copying = "tasks: {copy: {inputs: in, outputs: out, run: cmp in in && cp in out, where: vm}}"
	for name, breakLink := range map[string]func(*sshd.Proxy){"cut": (*sshd.Proxy).Cut, "stall": (*sshd.Proxy).Stall} {
		t.Run(name, func(t *testing.T) {
			tr, proxy, _ := newLink(t, copying)
			// The first run uploads the worker.
			write(t, tr.dir, "in", "small")
			tr.do("run", ".").ends(0)
			body := make([]byte, size)
			_, _ = rand.Read(body)
			write(t, tr.dir, "in", string(body))
			before := proxy.Carried()
			proxy.After(size*3/4, func() { breakLink(proxy) })
			tr.do("run", ".", "--patience", "15s").ends(0, "reconnecting")
			// The device has the result's content already, as the input.
			if sent := proxy.Carried() - before; sent > size*3/2 || string(read(t, tr.dir, "out")) != string(body) {
				t.Errorf("%d bytes crossed for %d, or the result is wrong", sent, size)
			}
		})
	}
}

func TestALiveRunCanBeLookedAtAndAKilledOneIsPickedUp(t *testing.T) {
	tr, _, reach := newLink(t, held)
	p := tr.do("run", ".")
	p.untilStarted("use")
	tr.do("status").ends(0, "running for", "Running:\n  use  on server")
	p.until(func() bool { return tr.do("logs", "use").ends(0) == "working\n" })
	tr.do("run", ".").ends(2, "another tierwise")
	tr.do("clean").ends(2, "another tierwise")

	tr.check(p.cmd.Process.Kill())
	p.wait()
	tr.do("status").ends(0, "killed after", "May still be running:\n  use  on server")
	tr.do("plan", ".").ends(0, "it was started on server")
	p = tr.do("run", ".")
	p.untilSaid("0 of 1 task done")
	tr.release()
	p.ends(0)
	tr.requireOut(map[string]int{"make": 1, "use": 1})

	tr.do("clean").ends(0, "on server")
	if left := filesWith(reach.Dir, "precious\n"); left != nil {
		t.Errorf("clean left %v", left)
	}
}

func filesWith(dir, content string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); string(data) == content {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestAKilledWorkersTaskRunsAgain(t *testing.T) {
	tr, _, _ := newLink(t, held)
	p := tr.do("run", ".")
	p.untilStarted("use")
	worker, err := strconv.Atoi(strings.TrimSpace(string(read(t, tr.marks, "worker"))))
	tr.check(err)
	tr.check(syscall.Kill(worker, syscall.SIGKILL))
	p.until(func() bool { return tr.starts("use") == 2 })
	tr.release()
	p.ends(0)
	tr.requireOut(map[string]int{"make": 1, "use": 2})
}

func TestALostSitesWorkIsDoneElsewhere(t *testing.T) {
	tr, proxy, _ := newLink(t, held)
	p := tr.do("run", ".", "--patience", "3s")
	p.untilStarted("use")
	proxy.Refuse()
	tr.release()
	p.ends(0, "giving up on server", "may still be running:\n  use on server")
	tr.requireOut(map[string]int{"make": 2, "use": 2})
	proxy.Mend()
	output := tr.do("run", ".").ends(0, "No task needs to run")
	if strings.Contains(output, "may still be running") {
		t.Errorf("the old attempt is still open:\n%s", output)
	}
}

func TestAnInterruptNamesWhatItCannotCancel(t *testing.T) {
	tr, proxy, _ := newLink(t, held)
	p := tr.do("run", ".")
	p.untilStarted("use")
	proxy.Refuse()
	p.untilSaid("reconnecting")
	tr.check(p.cmd.Process.Signal(os.Interrupt))
	p.ends(130, "may still be running:\n  use on server")
	proxy.Mend()
	tr.release()
	tr.do("run", ".").ends(0)
	tr.requireOut(map[string]int{"make": 1, "use": 1})
}

func TestADamagedStoredFileIsMadeAgain(t *testing.T) {
	tr, _, reach := newLink(t, strings.ReplaceAll(held, "env: MARKS\n", "env: MARKS\n    where: vm\n"))
	tr.release()
	tr.do("run", ".").ends(0)
	tr.check(os.Remove(filepath.Join(tr.dir, "out")))
	for _, path := range filesWith(reach.Dir, "precious\n") {
		tr.check(os.WriteFile(path, []byte("spurious\n"), 0o600))
	}
	tr.do("run", ".").ends(0, "damaged")
	tr.requireOut(map[string]int{"make": 2, "use": 2})
}

func TestManyShortTasksOnAStrictServer(t *testing.T) {
	t.Parallel()
	reach := sshd.StartWith(t, "MaxSessions 2", "MaxStartups 2")
	tr := newTrial(t, behindSSH(reach, 16), `tasks:
  short: {each: {n: {range: [1, 200]}}, outputs: "out/{n}", run: "echo {n} > {outputs}", where: vm}
`)
	report, _ := run(t, tr.dir)
	allDone := report.doneOn()["server"] == 200 && string(read(t, tr.dir, "out", "200")) == "200\n"
	if !allDone || sshd.Logins(reach) != 1 {
		t.Errorf("%v done, with %d logins", report.doneOn(), sshd.Logins(reach))
	}
}
