package cluster

import (
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

// batchOnly are the options of sbatch that srun does not take.
var batchOnly = []string{
	"--batch", "--export-file", "--get-user-env", "--ignore-pbs", "--kill-on-invalid-dep", "--no-requeue",
	"--parsable", "--requeue", "--wait-all-nodes",
}

// ByHand returns the words that put a person's command on a compute node, with what a failed task had there.
func ByHand(reach platform.Slurm, task worker.Remains) []string {
	words := []string{"srun", "--nodes=1", "--ntasks=1", fmt.Sprint("--cpus-per-task=", max(1, math.Ceil(task.Cores)))}
	if task.Memory > 0 {
		words = append(words, fmt.Sprintf("--mem=%dM", (task.Memory+megabyte-1)/megabyte))
	}
	if reach.Time > 0 {
		words = append(words, fmt.Sprintf("--time=%.0f", math.Ceil(reach.Time/60)))
	}
	if reach.Partition != "" {
		words = append(words, "--partition="+reach.Partition)
	}
	if reach.Account != "" {
		words = append(words, "--account="+reach.Account)
	}
	options := withoutBatchOnly(reach.Options)
	if task.GPUs != nil {
		options = splitGres(options).asking(task.GPUs.Count)
	}
	return append(words, options...)
}

func withoutBatchOnly(options []string) (left []string) {
	dropping := false
	for _, option := range options {
		// Any other word is the value of the option before it.
		if len(option) > 0 && option[0] == '-' {
			dropping = slices.ContainsFunc(batchOnly, func(long string) bool { return is(option, long, "") })
		}
		if !dropping {
			left = append(left, option)
		}
	}
	return left
}
