package store

import (
	"context"
	"io"
	"time"
)

// Shared is a Store that other machines use through URLs that expire, so that they hold no keys.
// A URL is a secret: never log or keep one.
type Shared interface {
	Store
	// DownloadURL returns a URL from which a plain GET yields the blob.
	DownloadURL(ctx context.Context, ref Ref, life time.Duration) (string, error)
	// NewUpload makes room for content whose hash is not known yet.
	NewUpload(ctx context.Context, life time.Duration) (Upload, error)
	// NewMessage is NewUpload for a message, which is read where it lies and then discarded.
	NewMessage(ctx context.Context, life time.Duration) (Message, error)
	// Commit turns what was uploaded into a blob, unless it does not match ref. Either way the
	// upload is used up.
	Commit(ctx context.Context, upload Upload, ref Ref) error
	// Discard drops whatever was uploaded, if anything.
	Discard(ctx context.Context, upload Upload) error
}

// Upload is a place outside the store's blobs, so its writer cannot harm them.
type Upload struct {
	ID string
	// URL takes a plain PUT.
	URL string
}

// Message is an Upload that can be read back.
type Message struct {
	Upload
	// ReadURL takes a plain GET, which fails until something has been uploaded.
	ReadURL string
}

// Recheck reads a blob that the holder of a URL found damaged. A store that cannot watch its
// readers, as S3 cannot, deletes the blob if it finds the same.
func Recheck(ctx context.Context, s Source, ref Ref) {
	if blob, err := s.Get(ctx, ref); err == nil {
		_ = pour(ctx, io.Discard, blob)
		blob.Close()
	}
}

// Abandon discards uploads after a failure. It works although ctx has ended, but not for long, and
// what it cannot discard is only wasted room.
func Abandon(ctx context.Context, s Shared, uploads ...Upload) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	for _, upload := range uploads {
		_ = s.Discard(ctx, upload)
	}
}
