// Package store keeps files by the hash of their content. A stored file, or a packed folder, is a blob.
//
// Store is the contract, and Folder implements it on a disk. A Folder also serves content from the user's own
// files and from other Folders, and publishes outputs under their real names; View is the device's. Copy moves
// a blob between two stores, and Extract turns one back into a file or a folder. The packages httpstore and
// s3store implement Store over a network.
package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

// Hash is the SHA-256 of a blob, in lower-case hex.
type Hash string

// Ref names a blob.
type Ref struct {
	Hash Hash  `json:"hash"`
	Size int64 `json:"size"`
}

// Store holds blobs. Every method is safe for concurrent use, and none holds a blob in memory.
type Store interface {
	// Has reports whether the whole blob is there.
	Has(ctx context.Context, ref Ref) (bool, error)
	// Put stores what r yields. Unless that matches ref, it fails and the blob does not appear.
	// Putting a blob that is already there is harmless.
	Put(ctx context.Context, ref Ref, r io.Reader) error
	// Get streams a blob. The reader fails before reporting its end unless the bytes match ref.
	Get(ctx context.Context, ref Ref) (io.ReadCloser, error)
}

// Resumable is a Store that keeps what it got of a blob whose transfer broke off.
type Resumable interface {
	// Received is how many bytes of an unfinished blob are there.
	Received(ctx context.Context, ref Ref) (int64, error)
	// PutFrom is Put for the bytes from offset on, which is at most what Received said. If r
	// fails, what it gave is kept. If the whole does not match ref, or the disk is full, nothing is.
	PutFrom(ctx context.Context, ref Ref, offset int64, r io.Reader) error
}

// Ranged is a Source that can leave out the beginning of a blob, to spare the network.
type Ranged interface {
	// GetFrom streams a blob from offset on. Checking the whole is left to the caller.
	GetFrom(ctx context.Context, ref Ref, offset int64) (io.ReadCloser, error)
}

// Rechecker is a Source that trusts stamps, and so does not notice a disk that has altered bytes by itself.
type Rechecker interface {
	// Recheck hashes content that a reader has found damaged, and stops serving it if it is.
	Recheck(ctx context.Context, ref Ref) error
}

// Source is the reading side of a Store.
type Source interface {
	Get(ctx context.Context, ref Ref) (io.ReadCloser, error)
}

// Validate refuses a Ref that could not name a blob. One that passes is safe in a path or a URL.
func (r Ref) Validate() error {
	if len(r.Hash) != 2*sha256.Size || strings.Trim(string(r.Hash), "0123456789abcdef") != "" {
		return fmt.Errorf("%.80q is not a SHA-256 hash in lower-case hex", r.Hash)
	}
	if r.Size < 0 {
		return fmt.Errorf("%s has a negative size", r.label())
	}
	return nil
}

func (r Ref) label() string { return fmt.Sprintf("blob %.12s", r.Hash) }
