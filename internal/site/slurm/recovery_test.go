package slurm_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	testslurm "github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/worker"
)

func TestRecovery(t *testing.T) {
	t.Parallel()
	play(t, testslurm.Start(t), []scenario{
		{"a running task is adopted", adoptRunning},
		{"a queued task vanishes, and its allocation is taken over", adoptQueued},
		{"scancel", scancel},
		{"scancel while pending", scancelPending},
		{"requeue", requeue},
		{"time limit", timeLimit},
		{"a time limit of our own choosing", chosenTimeLimit},
		{"forgotten, with sacct", forgottenWithAccounts},
		{"forgotten, without sacct", forgottenWithoutAccounts},
		{"the controller is away", controllerAway},
	})
}

// crash runs a job from another process, and then kills that and its login worker.
func (r *rig) crash(j worker.Job, ready func()) {
	e := coordinatorJob{Executable: r.executable, StateDir: r.TempDir(), Reach: *r.spec.Reach.Slurm, Job: j}
	text, err := json.Marshal(e)
	r.check(err)
	coordinator := exec.CommandContext(r.Context(), os.Args[0], "coordinate", string(text))
	r.check(coordinator.Start())
	ready()
	pid, err := strconv.Atoi(strings.TrimSpace(r.noted("pid")))
	r.check(err)
	login, err := os.FindProcess(pid)
	r.check(err)
	r.check(coordinator.Process.Kill())
	// It may have seen the coordinator go, and left already.
	_ = login.Kill()
	_ = coordinator.Wait()
}

func (r *rig) adopt(f *fleet.Fleet, j worker.Job) *sitetest.Call {
	return sitetest.Begin(func() (worker.Result, error) { return f.Adopt(r.Context(), siteName, j.Name) })
}

func adoptRunning(r *rig) {
	gate := sitetest.NewGate(r)
	j := job(gate.Wait() + "echo through")
	r.crash(j, func() { gate.AwaitReached(r) })
	gate.Open(r)
	r.awaitState(r.awaitAllocation(1), "COMPLETED")
	if result := r.expectSuccess(r.adopt(r.fleet(), j)); result.Tail != "through\n" {
		r.Errorf("the task printed %q", result.Tail)
	}
	gate.ExpectReachedOnce(r)
}

func adoptQueued(r *rig) {
	r.spec.Reach.Slurm.Options = []string{never}
	j := job("true")
	r.crash(j, func() { r.awaitAllocation(1) })
	f := r.fleet()
	r.expectError(r.adopt(f, j), failure.Vanished, "never begun")
	again := r.begin(r.Context(), f, job("true"))
	r.cluster.Run(r, "scontrol", "update", "JobId="+r.awaitAllocation(1), "StartTime=now")
	r.expectSuccess(again)
	r.expectAllocations(1)
}

func scancel(r *rig) {
	f := r.fleet()
	_, _, call := r.held(f)
	r.cluster.Run(r, "scancel", r.awaitAllocation(1))
	r.expectError(call, failure.Vanished, "CANCELLED")
	r.succeed(f, job("true"))
}

func scancelPending(r *rig) {
	r.spec.Reach.Slurm.Options = []string{never}
	call := r.begin(r.Context(), r.fleet(), job("true"))
	r.cluster.Run(r, "scancel", r.awaitAllocation(1))
	r.expectError(call, failure.Vanished, "CANCELLED")
	r.expectAllocations(1)
}

func requeue(r *rig) {
	f := r.fleet()
	j, gate, call := r.held(f)
	id := r.awaitAllocation(1)
	r.cluster.Run(r, "scontrol", "requeue", id)
	r.expectError(call, failure.Vanished, "REQUEUED")
	r.awaitState(id, "CANCELLED")
	r.expectError(r.begin(r.Context(), f, j), failure.Vanished, "REQUEUED")
	r.succeed(f, job("true"))
	gate.ExpectReachedOnce(r)
}

// expire has Slurm end an allocation at its next look at time limits, within 30 s.
func (r *rig) expire(id string) {
	r.cluster.Run(r, "scontrol", "update", "JobId="+id, "EndTime=now+1")
}

func timeLimit(r *rig) {
	r.spec.Reach.Slurm.Cores, r.spec.Reach.Slurm.Time = 3, 60
	f := r.fleet()
	_, _, first := r.held(f)
	// An allocation counts as fresh for a twentieth of its time.
	r.succeed(f, job("sleep 3"))
	_, _, late := r.held(f)
	r.expire(r.awaitAllocation(1))
	r.expectFailure(first, failure.Overtime, "whole allocation of 1m")
	r.expectError(late, failure.Vanished, "TIMEOUT")
}

func chosenTimeLimit(r *rig) {
	f := r.fleet()
	j, gate, call := r.held(f)
	r.expire(r.awaitAllocation(1))
	r.expectError(call, failure.Vanished, "TIMEOUT")
	gate.Open(r)
	r.succeed(f, job(j.Script))
	if got := r.show(r.awaitAllocation(2), "%l"); got != "8:00:00" {
		r.Errorf("the second try got an allocation of %s", got)
	}
}

// forgetEnded has squeue show only live jobs, as it does some minutes after the others have ended.
func (r *rig) forgetEnded() { r.wrap("squeue", `exec "$real" "$@" --states=PENDING,RUNNING`) }

func forgottenWithAccounts(r *rig) {
	r.forgetEnded()
	r.program("sacct", `echo "$(cat "${0%/*}/ids")|OUT_OF_MEMORY"`)
	_, _, call := r.held(r.fleet())
	r.cluster.Run(r, "scancel", r.awaitAllocation(1))
	r.expectFailure(call, failure.Memory, "OUT_OF_MEMORY")
}

func forgottenWithoutAccounts(r *rig) {
	r.forgetEnded()
	r.spec.Reach.Slurm.Time = 600
	gate := sitetest.NewGate(r)
	j := job(gate.Wait())
	r.crash(j, func() { gate.AwaitReached(r) })
	r.expire(r.awaitAllocation(1))
	r.awaitState(r.awaitAllocation(1), "TIMEOUT")
	r.expectFailure(r.adopt(r.fleet(), j), failure.Overtime, "whole allocation")
	if left, _ := filepath.Glob(filepath.Join(r.spec.Reach.Slurm.Dir, "projects/*/allocations/*")); len(left) > 0 {
		r.Errorf("left behind: %v", left)
	}
}

func controllerAway(r *rig) {
	const failOnce = `[ -e "$0.failed" ] || { : >"$0.failed"; ` +
		`echo "error: Unable to contact slurm controller (connect failure)" >&2; exit 1; }; exec "$real" "$@"`
	r.wrap("sinfo", failOnce)
	r.wrap("squeue", failOnce)
	// The job is taken, and the answer lost.
	r.wrap("sbatch", `"$real" "$@" >>"$bin/ids"; `+
		`echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1`)
	r.succeed(r.fleet(), job(`until [ -e '`+r.bin+`/squeue.failed' ]; do sleep 0.1; done; sleep 1`))
	r.expectAllocations(1)
}
