// Package httpstore serves a store over HTTP, and reaches one that is served so.
//
//	HEAD, GET, PUT   /v1/blobs/{hash}?size=N
//	GET              /v1/blobs/{hash}/partial?size=N
//	PUT              /v1/blobs/{hash}/partial?size=N&from=OFFSET
//	POST             /v1/blobs/{hash}/recheck?size=N
//	GET              /v1/contents
//	POST             /v1/contents/remove
//	PUT, GET, DELETE /v1/uploads/{id}
//	POST             /v1/uploads/{id}/commit/{hash}?size=N
package httpstore

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

// Handler serves blobs and uploads to those who hold a URL signed with key.
func Handler(blobs *store.Folder, key Key) http.Handler {
	mux := http.NewServeMux()
	MountBlobs(mux, blobs)
	MountUpkeep(mux, blobs)
	u := uploads{blobs}
	mux.Handle("PUT /v1/uploads/{id}", wire.Handler(u.put))
	mux.Handle("GET /v1/uploads/{id}", wire.Handler(u.get))
	mux.Handle("DELETE /v1/uploads/{id}", wire.Handler(u.discard))
	mux.Handle("POST /v1/uploads/{id}/commit/{hash}", WithRef(u.commit))
	return wire.Handler(func(w http.ResponseWriter, r *http.Request) error {
		if err := key.check(r); err != nil {
			return err
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

// WithRef is a handler for a route that names a blob by {hash} and a size in the query.
func WithRef(handle func(w http.ResponseWriter, r *http.Request, ref store.Ref) error) http.Handler {
	return wire.Handler(func(w http.ResponseWriter, r *http.Request) error {
		size, err := strconv.ParseInt(r.URL.Query().Get("size"), 10, 64)
		if err != nil {
			return wire.Refuse(errors.New("the blob's size is missing or not a number"))
		}
		ref := store.Ref{Hash: store.Hash(r.PathValue("hash")), Size: size}
		if err := ref.Validate(); err != nil {
			return wire.Refuse(err)
		}
		return handle(w, r, ref)
	})
}

// MountBlobs adds the blob routes to mux, with no check of who is asking.
func MountBlobs(mux *http.ServeMux, blobs *store.Folder) {
	routes := blobRoutes{blobs}
	mux.Handle("HEAD /v1/blobs/{hash}", WithRef(routes.has))
	mux.Handle("PUT /v1/blobs/{hash}", WithRef(routes.put))
	mux.Handle("GET /v1/blobs/{hash}", WithRef(routes.get))
	mux.Handle("GET /v1/blobs/{hash}/partial", WithRef(routes.received))
	mux.Handle("PUT /v1/blobs/{hash}/partial", WithRef(routes.putFrom))
}

// blobRoutes answers the requests for the blobs of one folder.
type blobRoutes struct {
	blobs *store.Folder
}

func (b blobRoutes) has(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
	has, err := b.blobs.Has(r.Context(), ref)
	if err == nil && !has {
		return failure.ErrMissing
	}
	return err
}

func (b blobRoutes) put(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
	return b.blobs.Put(r.Context(), ref, r.Body)
}

func (b blobRoutes) received(w http.ResponseWriter, r *http.Request, ref store.Ref) error {
	received, err := b.blobs.Received(r.Context(), ref)
	if err != nil {
		return err
	}
	wire.Reply(w, partial{Received: received})
	return nil
}

func (b blobRoutes) putFrom(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
	offset, err := strconv.ParseInt(r.URL.Query().Get("from"), 10, 64)
	if err != nil || offset < 0 || offset > ref.Size {
		return wire.Refuse(errors.New("the offset is missing or lies outside the blob"))
	}
	return b.blobs.PutFrom(r.Context(), ref, offset, r.Body)
}

// partial says how much of an unfinished blob is there.
type partial struct {
	Received int64 `json:"received"`
}

// rangeFormat is the one form of Range header that is served. Any other form gets the whole blob.
const rangeFormat = "bytes=%d-"

func (b blobRoutes) get(w http.ResponseWriter, r *http.Request, ref store.Ref) error {
	var offset int64
	asked := r.Header.Get("Range")
	_, _ = fmt.Sscanf(asked, rangeFormat, &offset)
	if asked != fmt.Sprintf(rangeFormat, offset) || offset < 0 || offset >= ref.Size {
		offset = 0
	}
	blob, err := store.GetFrom(r.Context(), b.blobs, ref, offset)
	if err != nil {
		return err
	}
	defer blob.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	if offset > 0 {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, ref.Size-1, ref.Size))
		w.WriteHeader(http.StatusPartialContent)
	}
	// Corrupt bytes are left for the reader's own check, which can name the cause. A version has none.
	_, err = io.Copy(w, blob)
	if err != nil && (ref.IsVersion() || !errors.Is(err, failure.ErrCorrupt)) {
		panic(http.ErrAbortHandler)
	}
	return nil
}
