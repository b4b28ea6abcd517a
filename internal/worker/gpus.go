package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/gpu"
)

// UseAllocatedGPUs is for a runner within a Slurm allocation. It must come before the first job.
func (r *Runner) UseAllocatedGPUs() {
	r.gpus = gpu.NewAllocatedPool(r.env)
	r.allocated = true
}

// takeGPUs waits for the devices that a trial's job asks for, and names them in its environment.
func (r *Runner) takeGPUs(ctx context.Context, t *trial) (release func(), err error) {
	if t.job.GPUs == nil {
		return func() {}, nil
	}
	// Another trial of the job may get other devices.
	job := *t.job
	job.lease, err = r.gpus.Within(t.tools.env).Take(ctx, *job.GPUs)
	if err != nil {
		return nil, err
	}
	job.Env = slices.Clone(job.Env)
	for _, entry := range job.lease.Env() {
		name, value, _ := strings.Cut(entry, "=")
		job.Env = append(job.Env, Variable{Name: name, Value: value})
	}
	t.job = &job
	return job.lease.Release, nil
}

// countGPUs is 0 unless the job asks for the count.
func (r *Runner) countGPUs(ctx context.Context, t *trial) int {
	if !t.job.CountGPUs {
		return 0
	}
	return r.gpus.Within(t.tools.env).Count(ctx)
}

// containerGPUs returns the job's devices for container.Task.
func containerGPUs(ctx context.Context, job *Job) []string {
	if job.lease == nil {
		return nil
	}
	return job.lease.EngineNames(ctx)
}
