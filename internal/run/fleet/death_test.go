package fleet_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

func TestKilledWorkerTakesItsTasksAlongAndIsReplaced(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"local", "ssh", "function"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state, spec := t.TempDir(), sitetest.Local(name, platform.VM)
			switch name {
			case "ssh":
				reach := sshd.Start(t)
				reach.Dir = state
				spec = sshVM(name, reach)
			case "function":
				spec = sitetest.Local(name, platform.Function)
			}
			f, line := sitetest.NewFleet(t, state, spec), sitetest.NewLifeline(t)
			bystander := sitetest.Begin(func() (worker.Result, error) {
				job := worker.Job{Name: "bystander", Script: "touch litter\n" + guarded + line.Hold() + "sleep 1000"}
				return f.Run(t.Context(), name, job)
			})
			line.AwaitHeld(t)
			_, err := f.Run(t.Context(), name, worker.Job{Name: "fatal", Script: "kill -9 $PPID"})
			expectKind(t, err, failure.Vanished, "")
			_, err = bystander.Wait(t)
			expectKind(t, err, failure.Vanished, "")
			line.AwaitFreed(t)
			result, err := f.Run(t.Context(), name, worker.Job{Name: "after", Script: "echo again"})
			if err != nil || result.Tail != "again\n" {
				t.Errorf("Run = %+v, %v", result, err)
			}
			check(t, f.Close())
			check(t, filepath.WalkDir(state, func(path string, _ os.DirEntry, err error) error {
				if filepath.Base(path) == "litter" {
					t.Errorf("left behind: %s", path)
				}
				return err
			}))
		})
	}
}

// guarded is a line of script that ends only once the task is sure to die with its worker. Output is
// read from then on, and this is more than a pipe holds.
const guarded = "head -c 2000000 /dev/zero\n"

func TestKilledStoreIsReplaced(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	noting := filepath.Join(dir, "worker")
	// Another process writes it, so that no child forked meanwhile holds it open.
	script := "#!/bin/sh\necho $$ >'" + dir + "'/$2\nexec '" + self + "' \"$@\"\n"
	check(t, exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, noting, script).Run())
	cfg := fleet.Config{StateDir: t.TempDir(), Executable: noting}
	f := sitetest.NewFleetWith(t, cfg, sitetest.Local("fn", platform.Function))
	job := worker.Job{
		Name: "fatal", Script: "touch out; kill -9 $(cat '" + dir + "/store'); sleep 0.1", Outputs: []string{"out"},
	}
	_, err = f.Run(t.Context(), "fn", job)
	expectKind(t, err, failure.Vanished, "")
	result, err := f.Run(t.Context(), "fn", worker.Job{Name: "after", Script: "touch out", Outputs: []string{"out"}})
	check(t, err)
	if has, err := f.Has(t.Context(), "store", result.Outputs[0].Ref); !has || err != nil {
		t.Errorf("Has = %v, %v", has, err)
	}
}

func TestFunctionOutOfReachIsLostUntilItIsServedAgain(t *testing.T) {
	t.Setenv("FLEET_TOKEN", "secret")
	listener, address, err := wire.Loopback()
	check(t, err)
	serve := func(listener net.Listener) (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		served := make(chan error)
		go func() { served <- function.Serve(ctx, listener, t.TempDir(), "secret") }()
		return func() {
			cancel()
			check(t, <-served)
		}
	}
	const patience = 300 * time.Millisecond
	cfg := fleet.Config{StateDir: t.TempDir(), Patience: patience}
	f := sitetest.NewFleetWith(t, cfg, httpFunction("fn", address, "FLEET_TOKEN"))
	stop := serve(listener)
	check(t, f.Start(t.Context(), "fn"))
	stop()

	began := time.Now()
	_, err = f.Run(t.Context(), "fn", worker.Job{Name: "away", Script: "true"})
	expectKind(t, err, failure.Lost, "fn")
	if waited := time.Since(began); waited < patience {
		t.Errorf("gave up after %v", waited)
	}
	expectKind(t, f.Start(t.Context(), "fn"), failure.Lost, "fn")

	listener, err = net.Listen("tcp", listener.Addr().String())
	check(t, err)
	defer serve(listener)()
	_, err = f.Run(t.Context(), "fn", worker.Job{Name: "back", Script: "true"})
	check(t, err)
}

func TestOnlyJobsOnVMsOutliveAKilledCoordinator(t *testing.T) {
	sites := func(reach platform.SSH) []platform.Site {
		return []platform.Site{
			sitetest.Local("fn", platform.Function), sitetest.Local("near", platform.VM), sshVM("far", reach),
		}
	}
	if state := os.Getenv("FLEET_COORDINATOR"); state != "" {
		f := sitetest.NewFleet(t, state,
			sites(platform.SSH{Host: "test-vm", Config: os.Getenv("FLEET_CONFIG"), Dir: state})...)
		var running sync.WaitGroup
		for _, site := range []string{"device", "fn", "near", "far"} {
			running.Go(func() {
				job := worker.Job{Name: "long", Script: guarded + os.Getenv("FLEET_"+site), Outputs: []string{"out"}}
				_, _ = f.Run(t.Context(), site, job)
			})
		}
		running.Wait()
		return
	}
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	state, reach := t.TempDir(), sshd.Start(t)
	reach.Dir = state
	// The shell leaves this lifeline open in the coordinator, and so in every process that it starts.
	everything := sitetest.NewLifeline(t)
	hold := strings.Replace(everything.Hold(), "9>", "8>", 1)
	cmd := exec.Command("sh", "-c", hold+`exec "$0" -test.run="^$1\$"`, self, t.Name())
	cmd.Env = append(os.Environ(), "FLEET_COORDINATOR="+state, "FLEET_CONFIG="+reach.Config)
	lines := map[string]*sitetest.Lifeline{}
	gates := map[string]sitetest.Gate{}
	for _, site := range []string{"device", "fn", "near", "far"} {
		lines[site], gates[site] = sitetest.NewLifeline(t), sitetest.NewGate(t)
		cmd.Env = append(cmd.Env, "FLEET_"+site+"="+lines[site].Hold()+gates[site].Wait()+"echo survived | tee out")
	}
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	for _, gate := range gates {
		gate.AwaitReached(t)
	}
	check(t, cmd.Process.Kill())
	lines["device"].AwaitFreed(t)
	lines["fn"].AwaitFreed(t)

	// One job ends while nobody is connected, and the other after it has been adopted.
	gates["near"].Open(t)
	sitetest.AwaitNoWorker(t, filepath.Join(state, "sites", "vm-near"))
	f := sitetest.NewFleet(t, state, sites(reach)...)
	check(t, f.Start(t.Context(), "far"))
	for _, site := range []string{"near", "far"} {
		adopted := sitetest.Begin(func() (worker.Result, error) { return f.Adopt(t.Context(), site, "long") })
		gates[site].Open(t)
		result, err := adopted.Wait(t)
		if err != nil || !strings.HasSuffix(result.Tail, "survived\n") {
			t.Fatalf("on %s, Adopt gave %q, %v", site, result.Failure, err)
		}
		_, err = f.Move(t.Context(), result.Outputs[0].Ref, site, "store")
		check(t, err)
		gates[site].ExpectReachedOnce(t)
	}
	check(t, f.Close())
	everything.AwaitFreed(t)
	sitetest.AwaitNoWorker(t, filepath.Join(state, "projects", "default"))
}
