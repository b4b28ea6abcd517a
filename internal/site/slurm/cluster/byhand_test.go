package cluster

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/internal/worker/gpu"
	"github.com/tierwise/tierwise/platform"
)

func TestByHand(t *testing.T) {
	options := []string{"--no-requeue", "--qos", "high", "--kill-on-invalid-dep", "yes", "-C", "big"}
	reach := platform.Slurm{Partition: "long", Account: "lab", Time: 90, Options: options}
	task := worker.Remains{Cores: 1.5, Memory: 1 << 30, GPUs: &gpu.Request{Count: 2}}
	got := strings.Join(ByHand(reach, task), " ")
	const want = "srun --nodes=1 --ntasks=1 --cpus-per-task=2 --mem=1024M --time=2 --partition=long --account=lab " +
		"--gres=gpu:2 --qos high -C big"
	if got != want {
		t.Errorf("got %s", got)
	}
}
