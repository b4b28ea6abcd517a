package vm

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/tierwise/tierwise/internal/site/vm/spool"
	"github.com/tierwise/tierwise/internal/site/workdir"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// ownJobs are Jobs that run on the worker's own machine.
type ownJobs struct {
	*spool.Spool
	life   context.Context
	blobs  *store.Folder
	runner *worker.Runner
	// leave gives up this worker's share of its folder.
	leave func()
}

func openOwnJobs(life context.Context, dir string, blobs *store.Folder) (*ownJobs, error) {
	records := filepath.Join(dir, "jobs")
	if err := os.MkdirAll(records, 0o700); err != nil {
		return nil, err
	}
	runner, err := worker.NewRunner(WorkDir(dir), worker.BasicEnv())
	if err != nil {
		return nil, err
	}
	j := &ownJobs{Spool: spool.New(records), life: life, blobs: blobs, runner: runner}
	leave, err := workdir.Enter(dir, j.sweep)
	if err != nil {
		return nil, err
	}
	j.leave = sync.OnceFunc(leave)
	return j, nil
}

// sweep drops its errors: what it cannot remove is only wasted room.
func (j *ownJobs) sweep() {
	_ = j.Sweep()
	_ = j.blobs.Sweep()
	_ = j.runner.Sweep(nil)
}

func (j *ownJobs) Submit(job worker.Job) (Wait, error) {
	err := j.Spool.Submit(j.life, job.Name, func(ctx context.Context) (worker.Result, error) {
		return j.runner.Run(ctx, job, j.blobs, j.blobs)
	})
	return func(ctx context.Context) (worker.Result, error) { return j.Await(ctx, job.Name) }, err
}

func (j *ownJobs) Adopt(ctx context.Context, name string) (worker.Result, error) {
	return j.Await(ctx, name)
}

func (j *ownJobs) Log(name string) (io.ReadCloser, error) { return j.runner.Log(name) }

func (j *ownJobs) Vacate(ctx context.Context) error {
	if err := j.CancelAll(ctx); err != nil {
		return err
	}
	// On NFS, a folder cannot be removed while a file in it is open.
	j.leave()
	return nil
}

// close waits for the jobs to end.
func (j *ownJobs) close() {
	j.Wait()
	_ = j.runner.Close()
	j.leave()
}
