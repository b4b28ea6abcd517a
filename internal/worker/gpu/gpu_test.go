//go:build linux || darwin

package gpu

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// isolate hides this machine's own devices and locks.
func isolate(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, name := range []string{VisibleVariable, orderVariable, "SLURM_JOB_ID"} {
		t.Setenv(name, "")
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
}

// takeNow does not wait. It returns nil if the devices are not free.
func takeNow(t *testing.T, p *Pool, count, stated int) (*Lease, error) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return p.Take(ctx, Request{Count: count, Stated: stated})
}

func mustTake(t *testing.T, p *Pool, count, stated int, want ...string) *Lease {
	t.Helper()
	lease, err := takeNow(t, p, count, stated)
	if err != nil || !slices.Equal(lease.Devices, want) {
		t.Fatalf("got %+v, %v; want %q", lease, err, want)
	}
	return lease
}

func TestOnlyGivenDevicesAreHandedOut(t *testing.T) {
	isolate(t)
	for given, want := range map[string][]string{
		"3, 1,2":          {"3", "1"},
		"GPU-ab,MIG-cd/1": {"GPU-ab", "MIG-cd/1"},
		"1,01":            nil,
		"1,-1,2":          nil,
		"NoDevFiles":      nil,
		"":                nil,
	} {
		p := NewPool([]string{VisibleVariable + "=" + given})
		if want != nil {
			mustTake(t, p, 2, 2, want...).Release()
			continue
		}
		_, err := takeNow(t, p, 2, 2)
		if failure.KindOf(err) != failure.Unfit || !strings.Contains(err.Error(), "of the 2 that it states") {
			t.Errorf("%q gave %v", given, err)
		}
	}
	if _, err := takeNow(t, NewAllocatedPool(nil), 1, 2); failure.KindOf(err) != failure.Unfit {
		t.Errorf("an allocation for which Slurm names no device gave %v", err)
	}
}

func TestWorkersOnOneMachineShareNoDevice(t *testing.T) {
	isolate(t)
	earlier, later := NewPool(nil), NewPool(nil)
	first := mustTake(t, earlier, 1, 2, "0")
	if lease, _ := takeNow(t, later, 2, 2); lease != nil {
		t.Fatalf("got %q while one is taken", lease.Devices)
	}
	mustTake(t, earlier, 1, 2, "1").Release() // the task that waits has kept none
	mustTake(t, NewPool([]string{"SLURM_JOB_ID=7"}), 1, 2, "0").Release()
	first.Release()
	both := mustTake(t, later, 2, 2, "0", "1")
	defer both.Release()
	if want := []string{VisibleVariable + "=0,1", orderVariable + "=PCI_BUS_ID"}; !slices.Equal(both.Env(), want) {
		t.Errorf("the variables are %q", both.Env())
	}
}

func TestDevicesAreListed(t *testing.T) {
	isolate(t)
	const program = `#!/bin/sh
echo 'GPU 0: NVIDIA A100 (UUID: GPU-aa11)
  MIG 1g.5gb      Device  0: (UUID: MIG-cc33)
GPU 1: Tesla T4 (UUID: GPU-bb22)'`
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if count := NewPool(nil).Count(t.Context()); count != 0 {
		t.Errorf("%d devices without nvidia-smi", count)
	}
	if err := os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte(program), 0o700); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]int{"": 0, "1": 1, "0,5,1": 1, "MIG-cc33,GPU-bb": 2} {
		if got := NewPool([]string{VisibleVariable + "=" + given}).Count(t.Context()); got != want {
			t.Errorf("%d devices within %q, want %d", got, given, want)
		}
	}
	lease := mustTake(t, NewAllocatedPool([]string{VisibleVariable + "=1", "SLURM_JOB_ID=7"}), 1, 1, "1")
	if got := lease.EngineNames(t.Context()); !slices.Equal(got, []string{"GPU-bb22"}) {
		t.Errorf("within Slurm, an engine is given %q", got)
	}
}

func TestASetupChoosesDevicesExceptInAnAllocation(t *testing.T) {
	isolate(t)
	setup := []string{VisibleVariable + "=2,3", "TMPDIR=/nowhere/else"}
	p := NewPool(nil)
	defer mustTake(t, p.Within(setup), 1, 2, "2").Release()
	mustTake(t, p.Within(setup), 1, 2, "3").Release()
	mustTake(t, NewAllocatedPool([]string{VisibleVariable + "=1"}).Within(setup), 1, 2, "1").Release()
}
