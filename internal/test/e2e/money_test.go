//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	ossignal "os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/lambdarie"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// paid is a trial with a VM whose commands, like its one task, write to a diary.
type paid struct {
	trial
	// env has all of the trial's processes share their locks.
	env string
}

const paidTask = `tasks:
  far: {where: vm, runtime: 1, env: MARKS, outputs: out, run: '` + mark + `far; ` + hold +
	`echo task >> "$MARKS/diary"; echo made > out'}
`

// outlastsTERM is a workflow whose task notes each TERM, and goes on.
func outlastsTERM(where string) string {
	return `tasks:
  far:
    where: ` + where + `
    env: MARKS
    run: |
      trap '` + mark + `termed' TERM
      ` + mark + `far
      while [ -e "$MARKS" ]; do sleep 0.05 || true; done
`
}

func paidPlatform(keys string) string {
	return `sites:
  laptop: {kind: device}
  server: {kind: vm, start: echo start >> "$MARKS/diary", stop: echo stop >> "$MARKS/diary", ` + keys + "}\n"
}

func newPaid(t *testing.T, keys string) paid {
	t.Parallel()
	return paid{newTrial(t, paidPlatform(keys), paidTask), "XDG_CACHE_HOME=" + t.TempDir()}
}

// reach starts what a kind of VM needs, and returns the keys that reach it.
func (p *paid) reach(kind string) string {
	switch kind {
	case "ssh":
		return sshKey(sshd.Start(p.T))
	case "slurm":
		cluster := slurm.Start(p.T)
		p.env += " SLURM_CONF=" + cluster.Conf
		return fmt.Sprintf("slurm: {partition: %s, dir: %q}", cluster.Reach.Partition, cluster.Reach.Dir)
	}
	return "local: true"
}

func (p paid) do(args ...string) *process { return p.start(p.env, args...) }

func (p paid) diary() string {
	text, _ := os.ReadFile(filepath.Join(p.marks, "diary"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (p paid) requireDiary(want string) {
	p.Helper()
	got := p.diary()
	if got != want {
		p.Fatalf("the diary has %q, want %q", got, want)
	}
}

// watcher is the one that the VM's mark names.
func (p paid) watcher() (id proc.ID) {
	p.Helper()
	text := read(p.T, p.dir, ".tierwise", "started", "vm-server")
	_, err := fmt.Sscanf(string(text), "working\nwatcher %d %d", &id.Pid, &id.Born)
	p.check(err)
	return id
}

func (p paid) awaitEnd(watcher proc.ID) {
	p.Helper()
	sitetest.Eventually(p, "the watcher is still running", func() bool { return !watcher.Alive() })
}

// finishTask lets a task end that a stand-in's stop has left running, and waits for its worker's record under a folder.
// The worker would otherwise write there while the test removes it.
func (p paid) finishTask(folder string) {
	p.Helper()
	p.release()
	sitetest.Eventually(p, "the task has not ended", func() (isRecorded bool) {
		_ = filepath.WalkDir(folder, func(path string, _ os.DirEntry, _ error) error {
			isRecorded = isRecorded || filepath.Ext(path) == ".result"
			return nil
		})
		return isRecorded
	})
}

// kill ends a run outright while its task is running, and returns its watcher.
func (p paid) kill(signal syscall.Signal, flags ...string) proc.ID {
	p.Helper()
	run := p.do(append([]string{"run", "."}, flags...)...)
	run.untilStarted("far")
	watcher := p.watcher()
	p.check(run.cmd.Process.Signal(signal))
	run.wait()
	return watcher
}

func TestASignalThatCanBeCaughtStopsTheVMBeforeTheRunEnds(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGHUP: 129, syscall.SIGTERM: 130, syscall.SIGINT: 130} {
		t.Run(signal.String(), func(t *testing.T) {
			if ossignal.Ignored(signal) {
				t.Skip("the program would inherit that the signal is ignored")
			}
			p := newPaid(t, "local: true")
			run := p.do("run", ".")
			run.untilStarted("far")
			watcher := p.watcher()
			p.check(run.cmd.Process.Signal(signal))
			run.ends(status, "interrupted")
			p.requireDiary("start stop")
			if watcher.Alive() {
				t.Error("the watcher has outlived the run")
			}
		})
	}
}

func TestAClosedPipeStopsTheVMBeforeTheRunEnds(t *testing.T) {
	p := newPaid(t, "local: true")
	// Once the task is let go it fails, and the notice of its retry finds the pipe closed.
	write(t, p.dir, "workflow.yaml", `tasks:
  far: {where: vm, env: MARKS, retries: 1000, run: '`+mark+`far; `+hold+`false'}`)
	reader, writer, err := os.Pipe()
	p.check(err)
	cmd := command(t, p.dir, program(), "run", ".")
	cmd.Env = append(cmd.Env, "MARKS="+p.marks)
	cmd.Stdout = writer
	cmd.Stderr = writer
	p.check(cmd.Start())
	p.check(writer.Close())
	sitetest.Eventually(t, "the task never began", func() bool { return p.starts("far") > 0 })
	p.check(reader.Close())
	p.release()
	err = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 141 {
		t.Errorf("%v, want exit status 141", err)
	}
	p.requireDiary("start stop")
}

func TestAKilledRunsVMIsStoppedAfterItsTaskAndTheResultIsUsed(t *testing.T) {
	for name, c := range map[string]struct {
		signal syscall.Signal
		kind   string
	}{
		"KILL":          {syscall.SIGKILL, "local"},
		"QUIT":          {syscall.SIGQUIT, "local"},
		"KILL over ssh": {syscall.SIGKILL, "ssh"},
		"KILL on Slurm": {syscall.SIGKILL, "slurm"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPaid(t, "local: true")
			write(t, p.dir, "platform.yaml", paidPlatform(p.reach(c.kind)))
			watcher := p.kill(c.signal)
			p.do("logs", "far").ends(0)
			p.release()
			p.awaitEnd(watcher)
			p.requireDiary("start task stop")
			p.do("run", ".").ends(0)
			p.requireDiary("start task stop start stop")
			got := string(read(t, p.dir, "out"))
			if got != "made\n" {
				t.Errorf("the result is %q", got)
			}
		})
	}
}

func TestAKilledRunsVMIsStoppedUnderItsTaskOnceTheBudgetIsSpent(t *testing.T) {
	p := newPaid(t, "local: true, price: {per_hour: 3600}")
	defer p.finishTask(p.dir)
	p.awaitEnd(p.kill(syscall.SIGKILL, "--budget", "15"))
	p.requireDiary("start stop")
}

func TestASuspendedRunsVMIsStoppedOnceTheBudgetIsSpent(t *testing.T) {
	p := newPaid(t, "local: true, price: {per_hour: 3600}")
	defer p.release()
	const budget = 15
	run := p.do("run", ".", "--budget", fmt.Sprint(budget))
	run.untilStarted("far")
	began := time.Now()
	// Unlike the TSTP of Ctrl-Z, this also suspends a process that has no terminal.
	p.check(run.cmd.Process.Signal(syscall.SIGSTOP))
	sitetest.Eventually(t, "the VM was not stopped", func() bool { return p.diary() == "start stop" })
	// A run that counted all of this time would report more than its budget.
	time.Sleep(time.Until(began.Add((budget + 1) * time.Second)))
	p.check(run.cmd.Process.Signal(syscall.SIGCONT))
	output := run.ends(3, "would pass the budget")
	p.requireDiary("start stop")
	_, summary, _ := strings.Cut(output, "Stopped after")
	amounts := regexp.MustCompile(`\$([0-9]+(\.[0-9]+)?)`).FindAllStringSubmatch(summary, -1)
	if amounts == nil {
		t.Errorf("the run reports no cost:\n%s", output)
	}
	for _, amount := range amounts {
		dollars, err := strconv.ParseFloat(amount[1], 64)
		if err != nil || dollars > budget {
			t.Errorf("the run reports %s:\n%s", amount[0], output)
		}
	}
}

func TestAKilledRunsStartCommandIsNotAwaitedPastTheBudget(t *testing.T) {
	p := newPaid(t, "local: true")
	// The command would end, and write to the diary, within the 30 s that it gets without a budget.
	write(t, p.dir, "platform.yaml", `sites:
  laptop: {kind: device}
  server:
    kind: vm
    local: true
    price: {per_hour: 3600}
    start: echo start >> "$MARKS/diary"; kill -9 $PPID; sleep 20; echo late >> "$MARKS/diary"
    stop: echo stop >> "$MARKS/diary"
`)
	p.do("run", ".", "--budget", "6").ends(-1)
	p.awaitEnd(p.watcher())
	p.requireDiary("start stop")
}

func TestAKilledRunsCallToLambdaIsStopped(t *testing.T) {
	bucket := minio.Start(t)
	lambda := lambdarie.StartWith(t, program(), lambdarie.Options{Slots: 1})
	tr := newTrial(t, fmt.Sprintf(`sites:
  laptop: {kind: device}
  lambda: {kind: function, concurrency: 1, lambda: {name: %s, endpoint: %q}}
  bucket: {kind: store, s3: {bucket: %s, endpoint: %q}}
`, lambda.Name, lambda.Endpoint, bucket.Bucket, bucket.Endpoint), outlastsTERM("lambda"))
	run := tr.start(strings.Join(minio.Env(), " "), "run", ".")
	run.untilStarted("far")
	tr.check(run.cmd.Process.Kill())
	run.ends(-1)
	sitetest.Eventually(t, "the task was not stopped", func() bool { return tr.starts("termed") > 0 })
}

func TestASecondCtrlCLeavesNoVMOn(t *testing.T) {
	if ossignal.Ignored(syscall.SIGINT) {
		t.Skip("the program would inherit that the signal is ignored")
	}
	p := newPaid(t, "local: true")
	write(t, p.dir, "workflow.yaml", outlastsTERM("vm"))
	run := p.do("run", ".")
	run.untilStarted("far")
	watcher := p.watcher()
	p.check(run.cmd.Process.Signal(syscall.SIGINT))
	run.untilStarted("termed")
	p.check(run.cmd.Process.Signal(syscall.SIGINT))
	run.ends(-1)
	p.awaitEnd(watcher)
	p.requireDiary("start stop")
}

func TestTasksAndVMCommandsCanStillDieOfHUPAndPIPE(t *testing.T) {
	if ossignal.Ignored(syscall.SIGHUP) {
		t.Skip("the program would inherit that the signal is ignored")
	}
	const script = `for s in HUP PIPE; do if sh -c "kill -$s \$\$"; then exit 1; fi; done`
	for _, kind := range []string{"local", "ssh"} {
		t.Run(kind, func(t *testing.T) {
			p := newPaid(t, "local: true")
			write(t, p.dir, "platform.yaml", fmt.Sprintf(`sites:
  laptop: {kind: device}
  server: {kind: vm, start: %[1]q, stop: %[1]q, %s}
  fn: {kind: function, local: true}
  bucket: {kind: store, local: true}
`, script, p.reach(kind)))
			write(t, p.dir, "workflow.yaml", fmt.Sprintf(`tasks:
  near: {where: laptop, run: %[1]q}
  far: {where: server, run: %[1]q}
  call: {where: fn, run: %[1]q}
`, script))
			p.do("run", ".").ends(0)
		})
	}
}

func TestARunTakesAVMOverFromTheWatcher(t *testing.T) {
	p := newPaid(t, "local: true")
	watcher := p.kill(syscall.SIGKILL)
	next := p.do("run", ".")
	next.until(func() bool { return !watcher.Alive() && p.diary() != "start" })
	p.release()
	next.ends(0, "stopping server")
	p.requireDiary("start start task stop")
	p.requireStarts(map[string]int{"far": 1})
}

func TestTheWatcherAndAnotherFoldersRunDoNotStopTheVMUnderEachOther(t *testing.T) {
	for _, otherEndsFirst := range []bool{true, false} {
		t.Run(fmt.Sprint(otherEndsFirst), func(t *testing.T) {
			p := newPaid(t, "local: true")
			gate := sitetest.NewGate(t)
			folder := t.TempDir()
			write(t, folder, "workflow.yaml", fmt.Sprintf("tasks: {other: {where: vm, run: %q}}", gate.Wait()))
			watcher := p.kill(syscall.SIGKILL)
			other := p.do("run", folder, "-p", "platform.yaml")
			gate.AwaitReached(t)
			if otherEndsFirst {
				gate.Open(t)
				other.ends(0, "leaving server on")
			}
			p.release()
			p.awaitEnd(watcher)
			if !otherEndsFirst {
				p.requireDiary("start start task")
				gate.Open(t)
				other.ends(0)
			}
			p.requireDiary("start start task stop")
		})
	}
}

func TestTheWatcherStopsAVMThatItCannotReach(t *testing.T) {
	p := newPaid(t, "local: true")
	proxy, reach := sshd.NewProxy(t, sshd.Start(t))
	write(t, p.dir, "platform.yaml", paidPlatform(sshKey(reach)))
	run := p.do("run", ".", "--patience", "2s")
	run.untilStarted("far")
	defer p.finishTask(reach.Dir)
	watcher := p.watcher()
	p.check(run.cmd.Process.Signal(syscall.SIGSTOP))
	proxy.Refuse()
	p.check(run.cmd.Process.Kill())
	p.awaitEnd(watcher)
	p.requireDiary("start stop")
}

func TestAKilledProbeOrCleanLeavesNoVMOn(t *testing.T) {
	for _, name := range []string{"probe", "clean"} {
		t.Run(name, func(t *testing.T) {
			p := newPaid(t, "local: true")
			p.release()
			p.do("run", ".").ends(0)
			killing := strings.Replace(paidPlatform("local: true"), "start: ", "start: kill -9 $PPID; ", 1)
			write(t, p.dir, "platform.yaml", killing)
			p.start(p.env+" TMPDIR="+t.TempDir(), name).ends(-1)
			stoppedTwice := func() bool { return strings.Count(p.diary(), "stop") == 2 }
			sitetest.Eventually(t, "the VM was not stopped", stoppedTwice)
			p.requireDiary("start task stop start stop")
		})
	}
}

func TestAProgramThatUsesTheLibraryLeavesNoVMOn(t *testing.T) {
	for _, end := range []string{"cancel", "panic"} {
		t.Run(end, func(t *testing.T) {
			p := paid{trial: newTrial(t, paidPlatform("local: true"), paidTask)}
			t.Setenv("MARKS", p.marks)
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			write(t, p.dir, "workflow.yaml", `tasks: {far: {where: vm, retries: 1000, run: "false"}}`)
			project, err := tierwise.Load(p.dir, tierwise.LoadOptions{})
			p.check(err)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			onRetry := func(text string) {
				switch {
				case !strings.Contains(text, "again"):
				case end == "panic":
					panic(end)
				default:
					cancel()
				}
			}
			defer func() {
				panicked := recover() != nil
				if panicked != (end == "panic") {
					t.Errorf("panicked: %v", panicked)
				}
				p.requireDiary("start stop")
			}()
			_, err = project.Run(ctx, tierwise.RunOptions{Worker: program(), Notice: onRetry})
			if !errors.Is(err, context.Canceled) {
				t.Errorf("the run ended with %v", err)
			}
		})
	}
}

func TestATaskDeafToTERMIsKilledWithinTheBudget(t *testing.T) {
	p := newPaid(t, "local: true, price: {per_hour: 3600}")
	// Given the usual 3 s between TERM and KILL, it would write to the diary.
	write(t, p.dir, "workflow.yaml", `tasks:
  far:
    where: vm
    runtime: 0.1
    env: MARKS
    run: |
      trap 'trap "" TERM; sleep 2; echo late >> "$MARKS/diary"' TERM
      while :; do sleep 0.05 || true; done
`)
	p.do("run", ".", "--budget", "6").ends(3, "would pass the budget")
	p.requireDiary("start stop")
}
