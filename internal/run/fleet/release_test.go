//go:build unix

package fleet_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

// rental is a VM named "vm" whose commands keep a diary in the platform file's folder.
type rental struct {
	*far
	dir  string
	spec platform.Site
	more []platform.Site
	// patience is a millisecond if it is 0.
	patience time.Duration
}

func newRental(t *testing.T) *rental { return rentalIn(t, t.TempDir()) }

func rentalIn(t *testing.T, dir string) *rental {
	r := &rental{far: &far{T: t, state: filepath.Join(dir, "state")}, dir: dir, spec: sitetest.Local("vm", platform.VM)}
	r.spec.Start = "echo start >>diary; echo chatter\n"
	r.spec.Stop = "echo stop >>diary; echo chatter\n"
	return r
}

// guest is a fleet that does not hold the project's lock.
func (r *rental) guest(state string) *fleet.Fleet {
	r.Helper()
	f, err := fleet.New(fleet.Config{
		Platform: &platform.Platform{Path: filepath.Join(r.dir, "platform.yaml"), Sites: append(r.more, r.spec)},
		StateDir: state, LockDir: filepath.Join(r.dir, "locks"), Notice: r.note,
		Patience: cmp.Or(r.patience, time.Millisecond),
	})
	check(r, err)
	r.Cleanup(func() { check(r, f.Close()) })
	return f
}

func (r *rental) run() *fleet.Fleet {
	r.Helper()
	f := r.guest(r.state)
	check(r, f.Sweep())
	return f
}

func (r *rental) use(f *fleet.Fleet) *fleet.Fleet {
	r.Helper()
	check(r, f.Start(r.Context(), "vm"))
	return f
}

func (r *rental) diary() string {
	text, _ := os.ReadFile(filepath.Join(r.dir, "diary"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (r *rental) expectDiary(want string) {
	r.Helper()
	if got := r.diary(); got != want {
		r.Fatalf("the commands run were %q, want %q", got, want)
	}
}

func TestVMIsOnFromItsFirstUseUntilItIsReleased(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	check(t, r.run().Close())
	r.expectDiary("")

	f := r.run()
	var starts sync.WaitGroup
	for range 10 {
		starts.Go(func() { r.use(f) })
	}
	starts.Wait()
	r.expectDiary("start")
	check(t, errors.Join(f.Release(t.Context(), "vm"), f.Release(t.Context(), "vm")))
	check(t, errors.Join(f.Cancel(t.Context(), "vm", "job"), f.Forget(t.Context(), "vm", []string{"job"})))
	r.expectDiary("start stop")
	if !f.Released("vm") || r.use(f).Released("vm") {
		t.Error("Released does not follow the VM")
	}
	check(t, errors.Join(f.Close(), r.run().Close()))
	r.expectDiary("start stop start stop")
	if said := strings.Join(r.heard(), "\n"); strings.Contains(said, "chatter") {
		t.Errorf("the output of a command that succeeded was shown: %s", said)
	}
}

func TestReleaseWaitsForCallsAndHoldsUpNewOnes(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	working := sitetest.NewGate(t)
	stopping := sitetest.NewGate(t)
	r.spec.Stop = stopping.Wait() + r.spec.Stop
	f := r.run()
	job := sitetest.Begin(func() (worker.Result, error) {
		job := worker.Job{Name: "long", Script: working.Wait() + "echo job >>'" + r.dir + "/diary'"}
		return f.Run(t.Context(), "vm", job)
	})
	working.AwaitReached(t)
	var calls sync.WaitGroup
	calls.Go(func() { check(t, f.Release(t.Context(), "vm")) })
	working.Open(t)
	_, err := job.Wait(t)
	check(t, err)
	stopping.AwaitReached(t)
	calls.Go(func() { r.use(f) })
	stopping.Open(t)
	calls.Wait()
	r.expectDiary("start job stop start")
}

func TestStartedVMGetsTimeToComeUp(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	proxy, reach := sshd.NewProxy(t, sshd.Start(t))
	r.spec.Reach, r.spec.Boot = platform.Reach{SSH: &reach}, 60
	proxy.Refuse()
	f := r.run()
	booting := sitetest.Begin(func() (worker.Result, error) { return worker.Result{}, f.Start(t.Context(), "vm") })
	// The fleet's own patience would allow for two tries at most.
	sitetest.Eventually(t, "the fleet gave up", func() bool { return proxy.Refused() > 2 })
	proxy.Mend()
	_, err := booting.Wait(t)
	check(t, err)
	r.awaitNotice("waiting up to 4m0s for vm to come up")
	check(t, f.Close())
	r.expectDiary("start stop")
}

func TestFailedStartIsShownWithoutSecretsAndFollowedByStop(t *testing.T) {
	t.Setenv("FLEET_TOKEN", "secret-token")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret-key")
	r := newRental(t)
	r.more = []platform.Site{httpFunction("fn", "http://127.0.0.1:1", "FLEET_TOKEN")}
	r.spec.Start += `echo "no capacity [$FLEET_TOKEN] $AWS_SECRET_ACCESS_KEY" secret-token >&2; exit 3`
	f := r.run()
	err := f.Start(t.Context(), "vm")
	expectError(t, err, "starting site \"vm\": its start command failed: exit status 3; "+
		"it said:\nchatter\nno capacity [] ********** ************")
	check(t, f.Close())
	r.expectDiary("start stop")
}

func TestCloseLetsAStartEndBeforeItStops(t *testing.T) {
	t.Parallel()
	r, gate := newRental(t), sitetest.NewGate(t)
	r.spec.Start = gate.Wait() + r.spec.Start
	f := r.run()
	var calls sync.WaitGroup
	calls.Go(func() { expectError(t, f.Start(t.Context(), "vm"), "shutting down") })
	gate.AwaitReached(t)
	calls.Go(func() { check(t, f.Close()) })
	r.awaitNotice("letting the start command of vm end first")
	gate.Open(t)
	calls.Wait()
	r.expectDiary("start stop")
}

func TestFailedStopIsLoudAndTriedUntilItWorks(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	working := r.spec.Stop
	r.spec.Stop += "echo denied; false"
	f := r.use(r.run())
	for _, err := range []error{f.Release(t.Context(), "vm"), f.Close()} {
		expectError(t, err, `site "vm" MAY STILL BE RUNNING`)
		expectError(t, err, "denied")
		if !errors.Is(err, fleet.ErrNotStopped) {
			t.Errorf("%v is not ErrNotStopped", err)
		}
	}
	r.spec.Stop = ""
	check(t, r.run().Close())
	isWarning := func(text string) bool { return strings.HasPrefix(text, "an earlier run left vm running") }
	if !slices.ContainsFunc(r.heard(), isWarning) {
		t.Errorf("the notices were %q", r.heard())
	}
	r.spec.Stop = working
	check(t, errors.Join(r.run().Close(), r.run().Close()))
	r.expectDiary("start stop stop stop")
}

func TestEitherCommandWorksAlone(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	r.spec.Start = ""
	check(t, r.use(r.run()).Close())
	r.expectDiary("stop")

	r = newRental(t)
	r.spec.Stop = ""
	f := r.use(r.run())
	check(t, f.Release(t.Context(), "vm"))
	check(t, r.use(f).Close())
	r.expectDiary("start")
}

func TestLastToLeaveStopsTheVM(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ownState, guestFirst bool
		starts               string
	}{
		"logs within a run":    {false, false, "start"},
		"a run within logs":    {false, true, "start start"},
		"probe within a run":   {true, false, "start start"},
		"a run within a probe": {true, true, "start start"},
	} {
		for _, leaver := range []int{0, 1} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := newRental(t)
				state := r.state
				if c.ownState {
					state = t.TempDir()
				}
				fleets := []*fleet.Fleet{r.run(), r.guest(state)}
				if c.guestFirst {
					slices.Reverse(fleets)
				}
				r.use(fleets[0])
				r.use(fleets[1])
				check(t, fleets[leaver].Close())
				r.expectDiary(c.starts)
				check(t, fleets[1-leaver].Close())
				r.expectDiary(c.starts + " stop")
			})
		}
	}
}

func TestGuestStopsWhatItAloneStarted(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	r.run()
	check(t, r.use(r.guest(r.state)).Close())
	r.expectDiary("start stop")
}

// elsewhere runs the test again as a process group of its own, which finds its rental by adopted.
func (r *rental) elsewhere(script string) *exec.Cmd {
	r.Helper()
	self, err := os.Executable()
	check(r, err)
	cmd := exec.CommandContext(r.Context(), self, "-test.run=^"+r.Name()+"$")
	cmd.Env = append(os.Environ(), "FLEET_RENTAL="+r.dir, "FLEET_SCRIPT="+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(r, cmd.Start())
	return cmd
}

func adopted(t *testing.T) (r *rental, script string) {
	if dir := os.Getenv("FLEET_RENTAL"); dir != "" {
		r = rentalIn(t, dir)
	}
	return r, os.Getenv("FLEET_SCRIPT")
}

func (r *rental) awaitDiary(want string) {
	r.Helper()
	sitetest.Eventually(r, "the commands run were never "+want, func() bool { return len(r.diary()) >= len(want) })
	r.expectDiary(want)
}

// The mark is as the first release wrote it. It names no watcher, as if that had died too.
func TestVMWithNoWatcherIsLeftByGuestsAndStoppedByTheNextRun(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	marks := filepath.Join(r.state, "started")
	check(t, os.MkdirAll(marks, 0o700))
	check(t, os.WriteFile(filepath.Join(marks, "vm-vm"), []byte("working\n"), 0o600))
	check(t, r.use(r.guest(r.state)).Close())
	r.expectDiary("")
	f := r.run()
	if !f.Uptime("vm").On {
		t.Error("the run does not count the VM as on")
	}
	check(t, f.Release(t.Context(), "vm"))
	r.expectDiary("stop")
}

func TestWatcherLetsTheStartOfAKilledProcessEndAndThenStops(t *testing.T) {
	if r, script := adopted(t); r != nil {
		r.spec.Start = script + r.spec.Start
		r.use(r.guest(r.state))
		return
	}
	t.Parallel()
	r, gate := newRental(t), sitetest.NewGate(t)
	expectError(t, r.elsewhere("kill -9 $PPID\n"+gate.Wait()).Wait(), "killed")
	gate.Open(t)
	r.awaitDiary("start stop")
}

func TestWatcherStopsTheVMAfterAPanic(t *testing.T) {
	r, _ := adopted(t)
	if r != nil {
		r.use(r.run())
		go panic("a bug")
		select {}
	}
	t.Parallel()
	r = newRental(t)
	expectError(t, r.elsewhere("").Wait(), "exit status 2")
	r.awaitDiary("start stop")
}

func TestWatcherTriesAFailedStopAgain(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	r.spec.Stop += "[ $(grep -c stop diary) -gt 1 ]"
	expectError(t, r.use(r.run()).Close(), "MAY STILL BE RUNNING")
	r.awaitDiary("start stop stop")
}

func TestUptimeRunsFromStartToStopAndTheStopIsTimed(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	starting := sitetest.NewGate(t)
	stopping := sitetest.NewGate(t)
	r.spec.Start, r.spec.Stop = starting.Wait(), stopping.Wait()
	f := r.run()
	var calls sync.WaitGroup
	calls.Go(func() { check(t, r.use(f).Release(t.Context(), "vm")) })
	starting.AwaitReached(t)
	first := f.Uptime("vm")
	starting.Open(t)
	stopping.AwaitReached(t)
	second := f.Uptime("vm")
	stopping.Open(t)
	calls.Wait()
	third := f.Uptime("vm")
	if !first.On || !second.On || !second.Stopping || third.On || third.Total <= second.Total {
		t.Errorf("during start %+v, during stop %+v, and after %+v", first, second, third)
	}
	again := r.use(f).Uptime("vm")
	if !again.On || again.Total <= third.Total {
		t.Errorf("after a second start %+v", again)
	}
	known := r.guest(t.TempDir()).Uptime("vm").StopTakes
	if known < second.StoppingFor || known == 0 {
		t.Errorf("another project takes the stop for %v", known)
	}
}

func TestHaltDoesNotWaitForAStart(t *testing.T) {
	t.Parallel()
	r, gate := newRental(t), sitetest.NewGate(t)
	r.spec.Start = gate.Wait() + r.spec.Start
	f := r.run()
	ctx, cancel := context.WithCancel(t.Context())
	starting := sitetest.Begin(func() (worker.Result, error) { return worker.Result{}, f.Start(ctx, "vm") })
	gate.AwaitReached(t)
	cancel()
	_, err := starting.Wait(t)
	expectError(t, err, "canceled")
	check(t, f.Halt(t.Context(), "vm"))
	r.expectDiary("stop")
}

func TestReleaseDoesNotWaitForAVMThatNeverAnswers(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	proxy, reach := sshd.NewProxy(t, sshd.Start(t))
	r.spec.Reach, r.spec.Boot = platform.Reach{SSH: &reach}, 86400
	proxy.Refuse()
	f := r.run()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _ = f.Start(ctx, "vm") }()
	r.awaitNotice("waiting up to 24h3m0s for vm to come up")
	cancel()
	check(t, f.Release(t.Context(), "vm"))
	r.expectDiary("start stop")
}

func TestACancelledCallStartsNoVM(t *testing.T) {
	t.Parallel()
	r := newRental(t)
	f := r.run()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.Adopt(ctx, "vm", "job")
	expectError(t, err, "may still be running")
	check(t, f.Close())
	r.expectDiary("")
}

func TestCtrlCDoesNotReachTheStopCommand(t *testing.T) {
	if r, script := adopted(t); r != nil {
		r.spec.Stop = script + r.spec.Stop
		check(t, r.use(r.run()).Close())
		return
	}
	t.Parallel()
	r, gate := newRental(t), sitetest.NewGate(t)
	run := r.elsewhere(gate.Wait())
	gate.AwaitReached(t)
	check(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
	expectError(t, run.Wait(), "interrupt")
	gate.Open(t)
	// The watcher cannot tell how that stop ended, and so runs its own.
	r.awaitDiary("start stop stop")
}
