// Package httpstore serves a store over HTTP, and reaches one that is served so.
//
//	HEAD, GET, PUT   /v1/blobs/{hash}?size=N
//	GET              /v1/blobs/{hash}/partial?size=N
//	PUT              /v1/blobs/{hash}/partial?size=N&from=OFFSET
//	PUT, GET, DELETE /v1/uploads/{id}
//	POST             /v1/uploads/{id}/commit/{hash}?size=N
package httpstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

// Handler serves blobs and uploads to those who hold a URL signed with key.
func Handler(blobs *store.Folder, key Key) http.Handler {
	mux := http.NewServeMux()
	MountBlobs(mux, blobs)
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
	mux.Handle("HEAD /v1/blobs/{hash}", WithRef(func(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
		has, err := blobs.Has(r.Context(), ref)
		if err == nil && !has {
			return failure.ErrMissing
		}
		return err
	}))
	mux.Handle("PUT /v1/blobs/{hash}", WithRef(func(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
		return blobs.Put(r.Context(), ref, r.Body)
	}))
	mux.Handle("GET /v1/blobs/{hash}", WithRef(func(w http.ResponseWriter, r *http.Request, ref store.Ref) error {
		return sendBlob(w, r, ref, blobs)
	}))
	mux.Handle("GET /v1/blobs/{hash}/partial", WithRef(func(w http.ResponseWriter, r *http.Request, ref store.Ref) error {
		received, err := blobs.Received(r.Context(), ref)
		if err == nil {
			wire.Reply(w, partial{Received: received})
		}
		return err
	}))
	mux.Handle("PUT /v1/blobs/{hash}/partial", WithRef(func(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
		offset, err := strconv.ParseInt(r.URL.Query().Get("from"), 10, 64)
		if err != nil || offset < 0 || offset > ref.Size {
			return wire.Refuse(errors.New("the offset is missing or lies outside the blob"))
		}
		return blobs.PutFrom(r.Context(), ref, offset, r.Body)
	}))
}

// partial says how much of an unfinished blob is there.
type partial struct {
	Received int64 `json:"received"`
}

// rangeFormat is the one form of Range header that is served. With any other, the whole blob is.
const rangeFormat = "bytes=%d-"

func sendBlob(w http.ResponseWriter, r *http.Request, ref store.Ref, blobs store.Source) error {
	var offset int64
	asked := r.Header.Get("Range")
	_, _ = fmt.Sscanf(asked, rangeFormat, &offset)
	if asked != fmt.Sprintf(rangeFormat, offset) || offset < 0 || offset >= ref.Size {
		offset = 0
	}
	blob, err := store.GetFrom(r.Context(), blobs, ref, offset)
	if err != nil {
		return err
	}
	defer blob.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	if offset > 0 {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, ref.Size-1, ref.Size))
		w.WriteHeader(http.StatusPartialContent)
	}
	// Corrupt bytes are left for the reader's own check, which can name the cause.
	if _, err := io.Copy(w, blob); err != nil && !errors.Is(err, failure.ErrCorrupt) {
		panic(http.ErrAbortHandler)
	}
	return nil
}

// uploads are files in the store's scratch folder that await a hash.
type uploads struct {
	blobs *store.Folder
}

var uploadID = regexp.MustCompile(`^[A-Za-z0-9]{1,64}$`)

func (u uploads) path(r *http.Request) (string, error) {
	id := r.PathValue("id")
	if !uploadID.MatchString(id) {
		return "", wire.Refuse(fmt.Errorf("%.80q is not the name of an upload", id))
	}
	return filepath.Join(u.blobs.Scratch(), "upload-"+id), nil
}

// put writes to a file of its own, so that a late or repeated PUT cannot reach into a blob.
func (u uploads) put(_ http.ResponseWriter, r *http.Request) error {
	path, err := u.path(r)
	if err != nil {
		return err
	}
	part, err := os.CreateTemp(u.blobs.Scratch(), "put-")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	_, err = io.Copy(part, r.Body)
	if err := errors.Join(err, part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), path)
}

func (u uploads) get(w http.ResponseWriter, r *http.Request) error {
	path, err := u.path(r)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the upload is %w", failure.ErrMissing)
	} else if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

func (u uploads) commit(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
	path, err := u.path(r)
	if err != nil {
		return err
	}
	// Under this name no PUT can swap the file between its check and its move.
	claimed := path + ".commit"
	if err := os.Rename(path, claimed); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the upload is %w", failure.ErrMissing)
	} else if err != nil {
		return err
	}
	defer os.Remove(claimed)
	return u.blobs.AdoptAs(r.Context(), claimed, ref)
}

func (u uploads) discard(_ http.ResponseWriter, r *http.Request) error {
	path, err := u.path(r)
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}
