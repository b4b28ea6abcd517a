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
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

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
	}
	if err != nil {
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
	err = os.Rename(path, claimed)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the upload is %w", failure.ErrMissing)
	}
	if err != nil {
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
