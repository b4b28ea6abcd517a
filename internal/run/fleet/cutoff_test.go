//go:build unix

package fleet_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

func TestWatcherLeavesTheCutoffToAProcessThatIsRunning(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	f := r.use(r.run())
	f.SetCutoff("vm", time.Now())
	time.Sleep(3 * time.Second)
	r.expectDiary("start")
	check(t, f.Close())
	r.expectDiary("start stop")
}

// suspend stops this process, in a test that runs elsewhere, until resume is called for it.
func (r *rental) suspend(f *fleet.Fleet, untilCutoff time.Duration) {
	f.SetCutoff("vm", time.Now().Add(untilCutoff))
	check(r, os.WriteFile(filepath.Join(r.dir, "suspended"), nil, 0o600))
	check(r, syscall.Kill(os.Getpid(), syscall.SIGSTOP))
	// The signal may take a moment to arrive.
	r.awaitFile("resumed")
}

func (r *rental) awaitFile(name string) {
	r.Helper()
	sitetest.Eventually(r, "there is no file "+name, func() bool {
		_, err := os.Stat(filepath.Join(r.dir, name))
		return err == nil
	})
}

// resume lets a suspended test go on, and requires it to pass.
func (r *rental) resume(run *exec.Cmd) {
	r.Helper()
	check(r, os.WriteFile(filepath.Join(r.dir, "resumed"), nil, 0o600))
	check(r, run.Process.Signal(syscall.SIGCONT))
	check(r, run.Wait())
}

func TestSuspendedProcessKeepsItsVMBeforeTheCutoff(t *testing.T) {
	r, _ := adopted(t)
	if r != nil {
		r.suspend(r.use(r.run()), time.Hour)
		return
	}
	t.Parallel()
	r = newRental(t)
	run := r.elsewhere("")
	r.awaitFile("suspended")
	time.Sleep(2 * time.Second)
	r.expectDiary("start")
	r.resume(run)
	r.expectDiary("start stop")
}

func TestSuspendedProcessLearnsOfTheStopAndCanStartTheVMAgain(t *testing.T) {
	r, _ := adopted(t)
	if r != nil {
		f := r.use(r.run())
		r.suspend(f, 0)
		sitetest.Eventually(t, "the VM still counts as on", func() bool { return !f.Uptime("vm").On })
		f.SetCutoff("vm", time.Now().Add(time.Hour))
		r.use(f)
		return
	}
	t.Parallel()
	r = newRental(t)
	run := r.elsewhere("")
	r.awaitDiary("start stop")
	r.resume(run)
	r.expectDiary("start stop start stop")
}

func TestCutoffOfASuspendedProcessLeavesTheVMToItsOtherUser(t *testing.T) {
	r, _ := adopted(t)
	if r != nil {
		r.suspend(r.use(r.run()), 0)
		return
	}
	t.Parallel()
	r = newRental(t)
	other := r.use(r.guest(t.TempDir()))
	run := r.elsewhere("")
	report := filepath.Join(r.state, "started", "cutoff-vm")
	sitetest.Eventually(t, "the watcher never left the VM", func() bool {
		text, _ := os.ReadFile(report)
		return strings.Contains(string(text), "off")
	})
	r.expectDiary("start start")
	check(t, other.Close())
	r.expectDiary("start start stop")
	r.resume(run)
}

// suspendUnderJob is suspended past the cutoff while a job runs. It then cancels the job and ends, as a
// run does, and requires that to be prompt.
func (r *rental) suspendUnderJob(t *testing.T) {
	f := r.run()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := sitetest.Begin(func() (worker.Result, error) {
		// The job ends by itself once the test's folder is gone.
		script := "cd '" + r.dir + "'; echo $$ >pid; mv pid began; while [ -e began ]; do sleep 0.1; done"
		return f.Run(ctx, "vm", worker.Job{Name: "long", Script: script})
	})
	r.awaitFile("began")
	r.suspend(f, 0)
	resumed := time.Now()
	cancel()
	_, err := job.Wait(t)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Run = %v, want the job to have ended", err)
	}
	check(t, f.Forget(t.Context(), "vm", []string{"long"}))
	check(t, f.Close())
	if took := time.Since(resumed); took > 8*time.Second {
		t.Errorf("it took %v to end", took)
	}
}

func TestSuspendedProcessCancelsItsJobIfTheStoppedVMStillAnswers(t *testing.T) {
	r, _ := adopted(t)
	if r != nil {
		r.patience = time.Minute
		r.suspendUnderJob(t)
		return
	}
	t.Parallel()
	r = newRental(t)
	run := r.elsewhere("")
	r.awaitDiary("start stop")
	r.resume(run)
	r.expectDiary("start stop")
	text, err := os.ReadFile(filepath.Join(r.dir, "began"))
	check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(t, err)
	if err := syscall.Kill(pid, 0); err == nil {
		t.Error("the job is still running")
	}
}

func TestSuspendedProcessCountsItsJobAsEndedIfTheStoppedVMIsOutOfReach(t *testing.T) {
	r, config := adopted(t)
	if r != nil {
		r.spec.Reach = platform.Reach{SSH: &platform.SSH{Host: "test-vm", Config: config, Dir: r.dir}}
		r.patience = time.Minute
		r.suspendUnderJob(t)
		return
	}
	t.Parallel()
	for name, breakLink := range breaks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRental(t)
			proxy, reach := sshd.NewProxy(t, sshd.Start(t))
			run := r.elsewhere(reach.Config)
			r.awaitDiary("start stop")
			breakLink(proxy)
			r.resume(run)
			r.expectDiary("start stop")
			proxy.Cut()
			check(t, os.Remove(filepath.Join(r.dir, "began")))
			sitetest.AwaitNoWorker(t, filepath.Join(r.dir, "projects", "default"))
		})
	}
}
