package slurm_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	testslurm "github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/worker"
)

// never keeps an allocation pending.
const never = "--begin=now+1day"

func TestAllocations(t *testing.T) {
	t.Parallel()
	c := testslurm.StartWith(t, "PartitionName=lean Nodes=node MaxTime=20 DefMemPerCPU=100")
	play(t, c, []scenario{
		{"short tasks share one, which ends when idle", shortTasks},
		{"the site's cores bound them", withinBudget},
		{"a task does not begin in one that ends too soon", endsTooSoon},
		{"memory and time follow the partition", followsPartition},
		{"cancel stops only the task", cancelKeepsAllocation},
		{"a pending one is cancelled when not needed", unneeded},
		{"a pending one is cancelled at close", pendingAtClose},
		{"no secret reaches Slurm, and nothing of Slurm's a task", environments},
	})
}

func shortTasks(r *rig) {
	r.spec.Cores, r.spec.Reach.Slurm.Cores = 2, 2
	r.wrap("squeue", `echo >>"$bin/polls"; exec "$real" "$@"`)
	f := r.fleet()
	var calls []*sitetest.Call
	for range 60 {
		calls = append(calls, r.begin(r.Context(), f, job("true")))
	}
	for _, call := range calls {
		r.expectSuccess(call)
	}
	r.expectAllocations(1)
	if polls := len(r.noted("polls")); polls > 10 {
		r.Errorf("squeue was called %d times", polls)
	}
	r.awaitState(r.awaitAllocation(1), "COMPLETED")
	r.succeed(f, job("true"))
}

func withinBudget(r *rig) {
	r.spec.Cores = 2
	f := r.fleet()
	_, gate, small := r.held(f)
	wide := job("true")
	wide.Cores = 2
	waiting := r.begin(r.Context(), f, wide)
	// The core that is left still serves a task that fits it.
	r.succeed(f, job("true"))
	r.awaitState(r.awaitAllocation(2), "COMPLETED")
	r.expectAllocations(2)
	gate.Open(r)
	r.expectSuccess(small)
	r.expectSuccess(waiting)
	first, last := r.show(r.awaitAllocation(1), "%T"), r.show(r.awaitAllocation(3), "%C")
	if first != "COMPLETED" || last != "2" {
		r.Errorf("the first allocation is %s, and the last has %s cores", first, last)
	}
	wide = job("true")
	wide.Cores = 3
	r.expectFailure(r.begin(r.Context(), f, wide), failure.Unfit, "needs 3 cores on one node")
}

func endsTooSoon(r *rig) {
	f := r.fleet()
	r.succeed(f, job("true"))
	long := job("true")
	long.Expected = 2 * time.Hour
	r.succeed(f, long)
	first, second := r.show(r.awaitAllocation(1), "%l"), r.show(r.awaitAllocation(2), "%l")
	if first != "1:00:00" || second != "6:01:00" {
		r.Errorf("the allocations last %s and %s", first, second)
	}
}

func followsPartition(r *rig) {
	r.spec.Memory = 2 << 30
	r.spec.Reach.Slurm.Partition = "lean"
	r.spec.Reach.Slurm.Cores = 2
	f := r.fleet()
	j := job("true")
	j.Memory = 500 << 20
	r.succeed(f, j)
	if got := r.show(r.awaitAllocation(1), "%P %C %m %l"); got != "lean 2 600M 20:00" {
		r.Errorf("the allocation is %q", got)
	}
}

func cancelKeepsAllocation(r *rig) {
	r.spec.Reach.Slurm.Cores = 2
	f := r.fleet()
	_, gate, spared := r.held(f)
	doomed, _, call := r.held(f)
	r.check(f.Cancel(r.Context(), siteName, doomed.Name))
	r.expectError(call, failure.Vanished, "cancelled")
	gate.Open(r)
	r.expectSuccess(spared)
	r.expectAllocations(1)
	r.check(f.Close())
	r.awaitState(r.awaitAllocation(1), "COMPLETED")
}

func unneeded(r *rig) {
	r.spec.Reach.Slurm.Options = []string{never}
	ctx, interrupt := context.WithCancel(r.Context())
	call := r.begin(ctx, r.fleet(), job("true"))
	id := r.awaitAllocation(1)
	interrupt()
	_, err := call.Wait(r)
	if !errors.Is(err, context.Canceled) {
		r.Errorf("Run = %v, want it cancelled", err)
	}
	r.awaitState(id, "CANCELLED")
}

func pendingAtClose(r *rig) {
	r.spec.Reach.Slurm.Options = []string{never}
	f := r.fleet()
	r.begin(r.Context(), f, job("true"))
	id := r.awaitAllocation(1)
	onlooker := r.fleet()
	r.check(onlooker.Start(r.Context(), siteName))
	r.check(onlooker.Close())
	before := r.show(id, "%T")
	r.check(f.Close())
	if after := r.show(id, "%T"); before != "PENDING" || after != "CANCELLED" {
		r.Errorf("the allocation was %s after an onlooker left, and %s after its own fleet did", before, after)
	}
}

func environments(r *rig) {
	j := job("env")
	j.Env = []worker.Variable{{Name: "GIVEN", Value: "hush"}}
	seen := strings.Split(r.succeed(r.fleet(), j).Tail, "\n")
	if !slices.Contains(seen, "GIVEN=hush") ||
		!slices.Contains(seen, "PATH="+r.bin+string(filepath.ListSeparator)+os.Getenv("PATH")) ||
		slices.ContainsFunc(seen, func(entry string) bool { return strings.HasPrefix(entry, "SLURM") }) {
		r.Errorf("the task saw %q", seen)
	}
	if env := r.noted("env"); !strings.Contains(env, "SLURM_CONF=") || strings.Contains(env, "hush") {
		r.Errorf("sbatch saw %q", env)
	}
}
