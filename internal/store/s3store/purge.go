package s3store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// isStoreKey reports whether the store can have made a key. The bucket may hold the user's own objects,
// even in a folder that has the project's name.
func (s *Store) isStoreKey(key *string) bool {
	rest, isUnderRoot := strings.CutPrefix(aws.ToString(key), s.root)
	folder, _, isInFolder := strings.Cut(rest, "/")
	return isUnderRoot && isInFolder && slices.Contains([]string{"blobs", "uploads", "records"}, folder)
}

// Purge removes the project's objects and unfinished uploads.
func (s *Store) Purge(ctx context.Context) (freedBytes int64, err error) {
	if err := s.user.abortAllRecorded(ctx); err != nil {
		return 0, err
	}
	objects, err := s.purgeObjects(ctx)
	if err != nil {
		return objects, err
	}
	parts, err := s.purgeUnfinished(ctx)
	return objects + parts, err
}

// purgeObjects deletes objects one by one, as services disagree on the checksum that a batch needs.
func (s *Store) purgeObjects(ctx context.Context) (int64, error) {
	objects, err := location{s.home(), s.root}.all(ctx)
	if err != nil {
		return 0, err
	}
	var freed atomic.Int64
	err = forEach(ctx, objects, func(ctx context.Context, o object) error {
		if !s.isStoreKey(&o.key) {
			return nil
		}
		err := s.remove(ctx, &o.key)
		if err == nil {
			freed.Add(o.size)
		}
		return err
	})
	return freed.Load(), err
}

func (s *Store) purgeUnfinished(ctx context.Context) (freed int64, err error) {
	uploads, err := s.unfinished(ctx, s.root)
	if err == nil && len(uploads) == 0 && s.compatible {
		// MinIO takes a prefix for a whole key, but lists everything if given none.
		uploads, _ = s.unfinished(ctx, "")
	}
	for _, upload := range uploads {
		if !s.isStoreKey(upload.Key) {
			continue
		}
		parts, _ := s.parts(ctx, upload.Key, upload.UploadId)
		if failed := s.abort(ctx, upload.Key, upload.UploadId); failed != nil {
			return freed, errors.Join(err, failed)
		}
		for _, part := range parts {
			freed += aws.ToInt64(part.Size)
		}
	}
	return freed, err
}
