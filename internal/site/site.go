// Package site holds the contract that every place where tasks run must keep. Each folder below it is a
// kind of site (device, vm, function), a way to reach one (local, ssh, slurm, lambda), or their support.
//
// To add a kind of site, or a way to reach one:
//
//  1. Describe it in package platform. A new Kind states what it can do in capabilities.go, and a new
//     way is a field of Reach. Read its keys in internal/format/platformfile.
//  2. Implement Site in a new package here. Also implement Durable if its jobs outlive the run, and
//     Keeper if it keeps files. A machine that can run our worker needs only to start that, and then
//     gets all three from vm.Attach, as package ssh does. A service that takes calls needs only a
//     function.Carrier, as in package lambda.
//  3. Open it in internal/run/fleet/open.go, the one place where sites are opened. The fleet does the
//     reconnecting, so a site makes one try, and gives the kind failure.Lost to a failure that may pass.
//  4. Hold it to this contract with sitetest.Run, as sitetest/sites_test.go does for the others.
package site

import (
	"context"
	"io"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// Site runs jobs. Every method is safe for concurrent use. A site runs all that it is given at
// once: keeping within its cores and memory is the caller's job.
type Site interface {
	// Run runs a job whose inputs are all in Files, and leaves its outputs there. A task that
	// fails is a Result with a Failure; an error means that the site itself failed. When ctx ends,
	// the job's processes are stopped, unless the site is Durable.
	Run(ctx context.Context, job worker.Job) (worker.Result, error)
	// Files is where the site finds inputs and leaves outputs: for a function, the platform's store.
	Files() store.Store
	// Close ends whatever was started to reach the site.
	Close() error
}

// Durable is a Site whose jobs outlive the calls that wait for them, and record their own results.
// A name runs at most once: Run with a name that the site knows is Adopt. So after a broken
// connection every call can be made again.
type Durable interface {
	// Adopt waits for a job's result. If the site knows no such job, or the job died without a
	// result, the error is of kind Vanished and the job can no longer begin.
	Adopt(ctx context.Context, name string) (worker.Result, error)
	// Cancel returns once the job is not running and can no longer begin. It drops its record.
	Cancel(ctx context.Context, name string) error
	// Forget drops the records of jobs that have ended.
	Forget(ctx context.Context, names []string) error
}

// Keeper is a Site that keeps files and logs of its own from one run to the next.
type Keeper interface {
	// Log is a job's output so far, or the whole of it if its result is Logged. The error is
	// fs.ErrNotExist if there is none.
	Log(ctx context.Context, name string) (io.ReadCloser, error)
	// Purge cancels the project's jobs and removes all that it keeps. The site must then be closed.
	Purge(ctx context.Context) (freedBytes int64, err error)
}
