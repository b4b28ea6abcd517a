package worker

import (
	"context"

	"github.com/tierwise/tierwise/internal/worker/gpu"
)

// UseAllocatedGPUs is for a runner within a Slurm allocation. It must come before the first job.
func (r *Runner) UseAllocatedGPUs() {
	r.gpus = gpu.NewAllocatedPool(r.env)
	r.allocated = true
}

// takeGPUs waits for the devices that a trial's job asks for. Another trial of the job may get others.
func (r *Runner) takeGPUs(ctx context.Context, t *trial) (release func(), err error) {
	if t.job.GPUs == nil {
		return func() {}, nil
	}
	t.gpus, err = r.gpus.Within(t.tools.env).Take(ctx, *t.job.GPUs)
	if err != nil {
		return nil, err
	}
	return t.gpus.Release, nil
}

// countGPUs is 0 unless the job asks for the count.
func (r *Runner) countGPUs(ctx context.Context, t *trial) int {
	if !t.job.CountGPUs {
		return 0
	}
	return r.gpus.Within(t.tools.env).Count(ctx)
}

// gpuVariables hold the script to the trial's devices.
func (t *trial) gpuVariables() []string {
	if t.gpus == nil {
		return nil
	}
	return t.gpus.Env()
}

// containerGPUs returns the trial's devices for container.Task.
func (t *trial) containerGPUs(ctx context.Context) []string {
	if t.gpus == nil {
		return nil
	}
	return t.gpus.EngineNames(ctx)
}
