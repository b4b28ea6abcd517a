package pilot_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/site/slurm/pilot"
	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
	"github.com/tierwise/tierwise/internal/worker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testPilot is a pilot in an allocation of one core.
type testPilot struct {
	*testing.T
	folder shareddir.Allocation
	key    []byte
	stop   func()
}

func startPilot(t *testing.T, dir, name string) testPilot {
	check(t, shareddir.At(dir).Make())
	f := testPilot{T: t, folder: shareddir.At(dir).Allocation(name)}
	check(t, f.folder.Make(shareddir.Request{Room: shareddir.Room{Cores: 1}, Length: time.Hour}))
	ctx, cancel := context.WithCancel(t.Context())
	call := sitetest.Begin(func() (worker.Result, error) { return worker.Result{}, pilot.Run(ctx, dir, name) })
	f.stop = func() {
		cancel()
		_, err := call.Wait(t)
		check(t, err)
	}
	t.Cleanup(f.stop)
	sitetest.Eventually(t, "the pilot never began", func() bool {
		if status, _ := f.folder.Status(); status != nil {
			f.key = status.Key
		}
		return f.key != nil
	})
	return f
}

func (f testPilot) offer(job worker.Job) {
	claim := shareddir.Claim{Allocation: f.folder.Name}
	check(f.T, f.folder.Offer(shareddir.Offer{Job: job, Room: shareddir.Room{Cores: 1}, Claim: claim}, f.key))
}

func (f testPilot) awaitAnswer() {
	sitetest.Eventually(f, "the offer was not answered", func() bool {
		inbox, err := f.folder.Inbox()
		return err == nil && len(inbox.Offers) == 0
	})
}

func TestNameRunsOnce(t *testing.T) {
	dir, gate := t.TempDir(), sitetest.NewGate(t)
	pilots := []testPilot{startPilot(t, dir, "a"), startPilot(t, dir, "b"), startPilot(t, dir, "c")}
	job := worker.Job{Name: "job", Script: gate.Wait(), Cores: 1}
	for _, f := range pilots {
		f.offer(job)
	}
	gate.AwaitReached(t)
	running := 0
	for _, f := range pilots {
		f.awaitAnswer()
		f.stop()
		// This is what a requeue does.
		f.offer(job)
		check(t, pilot.Run(t.Context(), dir, f.folder.Name))
		status, err := f.folder.Status()
		check(t, err)
		running += len(status.Running)
	}
	gate.ExpectReachedOnce(t)
	if record, err := shareddir.At(dir).RecordOf(job.Name); running != 1 || record != nil || err != nil {
		t.Errorf("%d pilots had the job, and its record is %+v, %v", running, record, err)
	}
}

func TestDeclinesWithoutRoom(t *testing.T) {
	dir, gate := t.TempDir(), sitetest.NewGate(t)
	f := startPilot(t, dir, "a")
	f.offer(worker.Job{Name: "first", Script: gate.Wait(), Cores: 1})
	gate.AwaitReached(t)
	f.offer(worker.Job{Name: "second", Script: "true", Cores: 1})
	f.awaitAnswer()
	if claim, err := shareddir.At(dir).ClaimOn("second"); claim != nil || err != nil {
		t.Errorf("the second job has the claim %+v, %v", claim, err)
	}
}

func TestOfferIsSealed(t *testing.T) {
	dir := t.TempDir()
	f := startPilot(t, dir, "a")
	f.stop()
	f.offer(worker.Job{Name: "job", Env: []worker.Variable{{Name: "SECRET", Value: "not for any disk"}}})
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "not for any disk") {
			t.Errorf("%s holds a secret", path)
		}
		return err
	}))
	other, err := shareddir.NewKey()
	check(t, err)
	if offer, err := f.folder.Unseal("job", other); err == nil {
		t.Errorf("another key gave %+v", offer)
	}
}
