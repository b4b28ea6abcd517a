//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestInterruptStopsTasksOnEveryTier(t *testing.T) {
	dir := t.TempDir()
	tiers := []string{"device", "vm", "function"}
	write(t, dir, "platform.yaml", threeTiers("local: true"))
	write(t, dir, "workflow.yaml", `tasks:
  hang:
    each: {tier: [device, vm, function]}
    outputs: "{tier}.out"
    run: echo partial > {outputs}; exec sleep 600 > "$PIPES"/{tier}
    env: PIPES
    where: "{tier}"
`)
	pipes := t.TempDir()
	for _, tier := range tiers {
		if err := syscall.Mkfifo(filepath.Join(pipes, tier), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stdout, stderr strings.Builder
	cmd := command(t, dir, program(), "run", ".", "--json")
	cmd.Env = append(cmd.Env, "PIPES="+pipes)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	// A pipe opens when its task is running, and ends when the task is gone.
	opened := make(chan struct{}, len(tiers))
	ended := make(chan error, len(tiers))
	for _, tier := range tiers {
		go func() {
			pipe, err := os.Open(filepath.Join(pipes, tier))
			opened <- struct{}{}
			if err == nil {
				defer pipe.Close()
				_, err = io.Copy(io.Discard, pipe)
			}
			ended <- err
		}()
	}
	for range tiers {
		select {
		case <-opened:
		case err := <-exited:
			t.Fatalf("the run ended early: %v\n%s", err, &stderr)
		}
	}
	// A terminal signals the whole foreground group.
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	err := <-exited
	if cmd.ProcessState.ExitCode() != 130 || !strings.HasSuffix(stderr.String(), "tierwise: interrupted\n") {
		t.Errorf("%v, want exit status 130 and no failure\n%s", err, &stderr)
	}
	if report, err := parseReport(stdout.String()); err != nil || report.Status != "interrupted" {
		t.Errorf("%v\n%s", err, &stdout)
	}
	for _, tier := range tiers {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(filepath.Join(dir, fmt.Sprint(tier, ".out"))); err == nil {
			t.Errorf("a partial output from the %s was left", tier)
		}
	}
}

func TestAnInterruptWhileHashingStillReports(t *testing.T) {
	const workflow = "tasks:\n  a: {inputs: in, outputs: out, run: touch out, where: device}\n"
	tr := newTrial(t, threeTiers("local: true"), workflow)
	write(t, tr.dir, "in", "")
	tr.do("run", ".").ends(0)
	lock := filepath.Join(tr.dir, ".tierwise", "lock")
	tr.check(os.Remove(lock))
	tr.check(os.Truncate(filepath.Join(tr.dir, "in"), 1<<40)) // a hole, which takes no room
	p := tr.do("run", ".", "--json")
	p.until(func() bool {
		_, err := os.Stat(lock)
		return err == nil
	})
	tr.check(p.cmd.Process.Signal(syscall.SIGINT))
	p.ends(130, `"status": "interrupted"`, `"state": "skipped"`, "tierwise: interrupted\n")
}
