package httpstore

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

// refsPerRequest keeps a request well within the limit on a body.
const refsPerRequest = 50_000

type removeRequest struct {
	Refs   []store.Ref   `json:"refs"`
	MinAge time.Duration `json:"min_age"`
}

// MountUpkeep adds the routes that only a store's owner may use, with no check of who is asking.
func MountUpkeep(mux *http.ServeMux, blobs *store.Folder) {
	recheck := func(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
		return blobs.Recheck(r.Context(), ref)
	}
	list := func(w http.ResponseWriter, r *http.Request) error {
		refs, err := blobs.List(r.Context())
		if err == nil {
			wire.Reply(w, refs)
		}
		return err
	}
	remove := func(ctx context.Context, asked removeRequest) ([]store.Ref, error) {
		return blobs.Remove(ctx, asked.Refs, asked.MinAge)
	}
	mux.Handle("POST /v1/blobs/{hash}/recheck", WithRef(recheck))
	mux.Handle("GET /v1/contents", wire.Handler(list))
	mux.Handle("POST /v1/contents/remove", wire.Answer(remove))
}

// Owned is Blobs with the routes of MountUpkeep. It is a store.Collector and a store.Rechecker.
type Owned struct {
	Blobs
}

// Recheck implements store.Rechecker.
func (o Owned) Recheck(ctx context.Context, ref store.Ref) error {
	if err := ref.Validate(); err != nil {
		return err
	}
	target := fmt.Sprintf("/v1/blobs/%s/recheck?size=%d", ref.Hash, ref.Size)
	req, err := wire.NewRequest(ctx, http.MethodPost, o.URL(http.MethodPost, target), nil)
	if err != nil {
		return err
	}
	return wire.Do(o.Via, req)
}

// List implements store.Collector.
func (o Owned) List(ctx context.Context) ([]store.Ref, error) {
	req, err := wire.NewRequest(ctx, http.MethodGet, o.URL(http.MethodGet, "/v1/contents"), nil)
	if err != nil {
		return nil, err
	}
	return wire.Ask[[]store.Ref](o.Via, req)
}

// Remove implements store.Collector.
func (o Owned) Remove(ctx context.Context, refs []store.Ref, minAge time.Duration) (spared []store.Ref, err error) {
	for page := range slices.Chunk(refs, refsPerRequest) {
		address := o.URL(http.MethodPost, "/v1/contents/remove")
		more, err := wire.Post[[]store.Ref](ctx, o.Via, address, removeRequest{Refs: page, MinAge: minAge})
		if err != nil {
			return nil, err
		}
		spared = append(spared, more...)
	}
	return spared, nil
}
