//go:build linux || darwin

package worker

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/worker/gpu"
)

func TestEachEngineIsGivenTheTasksGPUs(t *testing.T) {
	env := []string{"CUDA_VISIBLE_DEVICES=5,3", "TMPDIR=" + t.TempDir(), "SLURM_JOB_ID="}
	podman := newFakeSite(t, []fake{{"podman", fakeDocker}}, append(env, "INFO={}")...)
	for _, c := range []struct {
		site                  fakeSite
		call, options, inside string
	}{
		{dockerSite(t, env...), "docker [run]", `[--gpus="device=5,3"]`, "0,1"},
		{podman, "podman [run]", "[--device=nvidia.com/gpu=5] [--device=nvidia.com/gpu=3]", "0,1"},
		{apptainerSite(t, "apptainer", env...), "apptainer [--silent] [exec]", "[--nv]", "5,3"},
	} {
		for count, want := range map[int]string{0: "", 2: c.inside} {
			got := c.site.succeed(Job{
				Name: "j", Container: "docker://cuda", Script: `printf %s "${CUDA_VISIBLE_DEVICES-unset}"`,
				GPUs: &gpu.Request{Count: count, Stated: 2},
			})
			calls := c.site.calls(c.call)
			last := calls[len(calls)-1]
			if got.Tail != want || strings.Contains(last, c.options) != (count > 0) {
				t.Errorf("with %d GPUs, the task sees %q after %s", count, got.Tail, last)
			}
		}
	}
}

func TestASetupChoosesTheSitesGPUs(t *testing.T) {
	r := testRunnerWith(t, t.TempDir(), append(BasicEnv(), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir()))
	got := r.succeed(Job{
		Name: "j", Setup: "export CUDA_VISIBLE_DEVICES=6,7", Script: `printf %s "$CUDA_VISIBLE_DEVICES"`,
		GPUs: &gpu.Request{Count: 1, Stated: 2},
	})
	if got.Tail != "6" {
		t.Errorf("the task got the devices %q", got.Tail)
	}
}
