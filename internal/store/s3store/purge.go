package s3store

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// Objects are deleted one by one, as services disagree on the checksum that a batch needs.
const deletesAtOnce = 32

// isStoreKey reports whether the store can have made a key. The bucket may hold the user's own objects,
// even in a folder that has the project's name.
func (s *Store) isStoreKey(key *string) bool {
	name := aws.ToString(key)
	return strings.HasPrefix(name, s.root+"blobs/") || strings.HasPrefix(name, s.root+"uploads/")
}

// Purge removes the project's objects and unfinished uploads.
func (s *Store) Purge(ctx context.Context) (freedBytes int64, err error) {
	objects, err := s.purgeObjects(ctx)
	if err != nil {
		return objects, err
	}
	parts, err := s.purgeUnfinished(ctx)
	return objects + parts, err
}

func (s *Store) purgeObjects(ctx context.Context) (int64, error) {
	var freed atomic.Int64
	request := &s3.ListObjectsV2Input{Bucket: s.bucket, Prefix: &s.root}
	pages := s3.NewListObjectsV2Paginator(s.client, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return freed.Load(), s.explain(ctx, err)
		}
		deleting, ctx := errgroup.WithContext(ctx)
		deleting.SetLimit(deletesAtOnce)
		for _, object := range page.Contents {
			if !s.isStoreKey(object.Key) {
				continue
			}
			deleting.Go(func() error {
				err := s.remove(ctx, object.Key)
				if err == nil {
					freed.Add(aws.ToInt64(object.Size))
				}
				return err
			})
		}
		if err := deleting.Wait(); err != nil {
			return freed.Load(), err
		}
	}
	return freed.Load(), nil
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
