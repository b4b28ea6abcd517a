package vm

import (
	"context"
	"net/http"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

type globRequest struct {
	Pattern string `json:"pattern"`
	Hidden  bool   `json:"hidden,omitempty"`
}

// outputRequest is about one output's path. A request to remove it has no Content.
type outputRequest struct {
	Content store.Content     `json:"content,omitzero"`
	Path    string            `json:"path"`
	Written store.Observation `json:"written"`
}

type borrowRequest struct {
	Ref store.Ref `json:"ref"`
	Dir string    `json:"dir"`
}

// nothing is the body of a request or a reply that needs none.
type nothing struct{}

// mountDisk serves a route for each method of store.Disk under /v1/disk, and for each of store.Borrower
// under /v1/folder.
func mountDisk(mux *http.ServeMux, blobs *store.Folder) {
	disk := blobs.UserFiles()
	glob := func(ctx context.Context, r globRequest) ([]string, error) {
		return disk.Glob(ctx, r.Pattern, r.Hidden)
	}
	register := func(ctx context.Context, files []store.Placed) (nothing, error) {
		return nothing{}, disk.Register(ctx, files)
	}
	publish := func(ctx context.Context, r outputRequest) (store.Publication, error) {
		return disk.Publish(ctx, r.Content, r.Path, r.Written)
	}
	clearStale := func(ctx context.Context, r outputRequest) (string, error) {
		return disk.ClearStale(ctx, r.Content, r.Path, r.Written)
	}
	remove := func(ctx context.Context, r outputRequest) (bool, error) {
		return disk.RemoveOutput(ctx, r.Path, r.Written)
	}
	dir := func(ctx context.Context, _ nothing) (string, error) { return blobs.Dir(ctx) }
	borrow := func(ctx context.Context, r borrowRequest) (bool, error) { return blobs.Borrow(ctx, r.Ref, r.Dir) }

	mux.Handle("POST /v1/disk/glob", wire.Answer(glob))
	mux.Handle("POST /v1/disk/look", wire.Answer(disk.Look))
	mux.Handle("POST /v1/disk/register", wire.Answer(register))
	mux.Handle("POST /v1/disk/publish", wire.Answer(publish))
	mux.Handle("POST /v1/disk/clear", wire.Answer(clearStale))
	mux.Handle("POST /v1/disk/remove", wire.Answer(remove))
	mux.Handle("POST /v1/folder/dir", wire.Answer(dir))
	mux.Handle("POST /v1/folder/borrow", wire.Answer(borrow))
	mux.Handle("POST /v1/folder/borrow-file", wire.Answer(blobs.BorrowFile))
}
