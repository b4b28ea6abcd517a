package vm

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/store/httpstore"
)

const (
	// pathsPerRequest keeps a request and its reply well within the limit on a body.
	pathsPerRequest = 4000
	// pagesAtOnce lets one page travel while the worker is busy with another.
	pagesAtOnce = 2
)

// remoteDisk is the store.Disk that mountDisk serves. No call has a time limit, since hashing may take
// hours; the session's heartbeats show that the worker is still there.
type remoteDisk struct {
	via http.RoundTripper
}

func (d remoteDisk) Glob(ctx context.Context, pattern string, hidden bool) ([]string, error) {
	return wire.Post[[]string](ctx, d.via, origin+"/v1/disk/glob", globRequest{Pattern: pattern, Hidden: hidden})
}

func (d remoteDisk) Look(ctx context.Context, queries []store.Query) ([]store.Finding, error) {
	findings := make([]store.Finding, len(queries))
	err := inPages(ctx, queries, func(ctx context.Context, first int, page []store.Query) error {
		for i := range page {
			page[i].Last.Dates = archive.Dates{}
		}
		found, err := wire.Post[[]store.Finding](ctx, d.via, origin+"/v1/disk/look", page)
		if err != nil {
			return err
		}
		if len(found) != len(page) {
			return fmt.Errorf("the worker answered for %d paths of %d", len(found), len(page))
		}
		copy(findings[first:], found)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return findings, nil
}

func (d remoteDisk) Register(ctx context.Context, files []store.Placed) error {
	return inPages(ctx, files, func(ctx context.Context, _ int, page []store.Placed) error {
		for i := range page {
			page[i].Dates = archive.Dates{}
		}
		_, err := wire.Post[nothing](ctx, d.via, origin+"/v1/disk/register", page)
		return err
	})
}

// inPages calls send with a copy of each page of items. So send can leave out the dates, which may be long
// and which the worker does not need.
func inPages[T store.Query | store.Placed](
	ctx context.Context, items []T, send func(ctx context.Context, first int, page []T) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pagesAtOnce)
	for first := 0; first < len(items); first += pathsPerRequest {
		page := items[first:min(first+pathsPerRequest, len(items))]
		group.Go(func() error { return send(ctx, first, slices.Clone(page)) })
	}
	return group.Wait()
}

func (d remoteDisk) Publish(
	ctx context.Context, content store.Content, path string, written store.Observation,
) (store.Publication, error) {
	asked := outputRequest{Content: content, Path: path, Written: written}
	return wire.Post[store.Publication](ctx, d.via, origin+"/v1/disk/publish", asked)
}

func (d remoteDisk) ClearStale(
	ctx context.Context, content store.Content, path string, written store.Observation,
) (string, error) {
	asked := outputRequest{Content: content, Path: path, Written: written}
	return wire.Post[string](ctx, d.via, origin+"/v1/disk/clear", asked)
}

func (d remoteDisk) RemoveOutput(ctx context.Context, path string, written store.Observation) (bool, error) {
	return wire.Post[bool](ctx, d.via, origin+"/v1/disk/remove", outputRequest{Path: path, Written: written})
}

// remoteFolder is a worker's store.Folder.
type remoteFolder struct {
	httpstore.Owned
}

func (f remoteFolder) Dir(ctx context.Context) (string, error) {
	return wire.Post[string](ctx, f.Via, origin+"/v1/folder/dir", nothing{})
}

func (f remoteFolder) Borrow(ctx context.Context, ref store.Ref, dir string) (bool, error) {
	return wire.Post[bool](ctx, f.Via, origin+"/v1/folder/borrow", borrowRequest{Ref: ref, Dir: dir})
}

func (f remoteFolder) BorrowFile(ctx context.Context, file store.Placed) (bool, error) {
	return wire.Post[bool](ctx, f.Via, origin+"/v1/folder/borrow-file", file)
}
