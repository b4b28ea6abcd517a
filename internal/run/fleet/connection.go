package fleet

import (
	"context"
	"errors"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// connection is a site that has been opened. Which of its fields are set follows from the site's
// capabilities, and the rest of the fleet relies on that.
type connection struct {
	spec *platform.Site
	// files is where the site's inputs and outputs are.
	files store.Store
	// collector is set if it KeepsFiles, and borrower if it also RunsTasks.
	collector store.Collector
	borrower  store.Borrower
	// userFiles is set for a VM and a bucket. found is its link's, and registered is what it has been
	// told of that.
	userFiles  store.Disk
	found      *foundFiles
	registered refSet
	// site is set if it RunsTasks.
	site site.Site
	// jobs is set if it OutlivesRun.
	jobs site.Durable
	// keeper is set if isRemoteKeeper says so.
	keeper site.Keeper
	// vm is set if it MovesFiles.
	vm *vm.Site
	// shared is set if it IsStore.
	shared store.Shared
	// store is the connection to the store, for a site that keeps no files itself.
	store *connection

	// ended reports whether the connection is known to be over.
	ended func() bool
	close func() error
	calls callCount
}

// isRemoteKeeper reports whether a site other than the device keeps the files and logs of its own tasks.
func isRemoteKeeper(spec *platform.Site) bool {
	return spec.RunsTasks() && spec.KeepsFiles() && !spec.IsDevice()
}

// absentBlob is a blob to ask a site about, to see whether it answers.
var absentBlob = store.Ref{Hash: store.Hash(strings.Repeat("0", 64))}

// brokeOn reports whether a call's error came of this site's being out of reach. The error alone
// cannot tell, since a move has two ends.
func (c *connection) brokeOn(ctx context.Context, err error) bool {
	if c.spec.IsDevice() || ctx.Err() != nil {
		return false
	}
	if c.spec.RunsCalls() || c.spec.Reach.S3 != nil {
		// These keep no session open, and their errors say when they are out of reach.
		return unreachable(err)
	}
	return failure.KindOf(err) == "" && c.failsToAnswer(ctx)
}

// failsToAnswer asks a VM or a store a question, and reports whether no answer came.
func (c *connection) failsToAnswer(ctx context.Context) bool {
	_, err := c.files.Has(ctx, absentBlob)
	if c.spec.Reach.S3 != nil {
		return unreachable(err)
	}
	_, answered := errors.AsType[*wire.Error](err)
	return err != nil && !answered && ctx.Err() == nil
}

// unreachable reports whether err is of one failed try. When the fleet gives up, its error names the site.
func unreachable(err error) bool {
	return failure.KindOf(err) == failure.Lost && failure.LostSite(err) == ""
}
