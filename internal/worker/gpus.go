package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker/gpu"
)

// UseAllocatedGPUs is for a runner within a Slurm allocation. It must come before the first job.
func (r *Runner) UseAllocatedGPUs() { r.gpus = gpu.NewAllocatedPool(r.env) }

// runWithGPUs runs a job once it has its devices, so the wait is no part of its times.
func (r *Runner) runWithGPUs(ctx context.Context, job *Job, from store.Source, outputs *store.Folder) (Result, error) {
	release, err := r.takeGPUs(ctx, job)
	if failure.KindOf(err) == failure.Unfit {
		return Result{Exit: -1, Failure: err.Error(), Kind: failure.Unfit}, nil
	}
	if err != nil {
		return Result{Exit: -1}, err
	}
	defer release()
	result, err := r.runTrials(ctx, job, from, outputs)
	if job.CountGPUs {
		result.GPUs = r.gpus.Count(ctx)
	}
	return result, err
}

// takeGPUs waits for the devices that a job asks for, and names them in its environment.
func (r *Runner) takeGPUs(ctx context.Context, job *Job) (release func(), err error) {
	if job.GPUs == nil {
		return func() {}, nil
	}
	job.lease, err = r.gpus.Take(ctx, *job.GPUs)
	if err != nil {
		return nil, err
	}
	job.Env = slices.Clone(job.Env)
	for _, entry := range job.lease.Env() {
		name, value, _ := strings.Cut(entry, "=")
		job.Env = append(job.Env, Variable{Name: name, Value: value})
	}
	return job.lease.Release, nil
}

// containerGPUs returns the job's devices for container.Task.
func containerGPUs(ctx context.Context, job *Job) []string {
	if job.lease == nil {
		return nil
	}
	return job.lease.EngineNames(ctx)
}
