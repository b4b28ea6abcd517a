package function

import (
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/worker"
)

func TestFullDiskIsUnfit(t *testing.T) {
	dir, mounted := testenv.SmallDisk(t)
	if !mounted {
		return
	}
	executor, err := NewExecutor(dir, worker.BasicEnv())
	check(t, err)
	defer executor.Close()
	for _, job := range []worker.Job{
		{Name: "running", Script: "cat /dev/zero >out"},
		{Name: "staging", Texts: []worker.Text{{Path: "in", Body: make([]byte, 2<<20)}}},
	} {
		result, err := executor.Run(t.Context(), &Call{Job: job}, 0).resultOf(&job)
		if err != nil || result.Kind != failure.Unfit {
			t.Errorf("%s: got %+v, %v", job.Name, result, err)
		}
	}
}
