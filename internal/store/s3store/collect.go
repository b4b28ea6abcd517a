package s3store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
)

// List implements store.Collector.
func (s *Store) List(ctx context.Context) ([]store.Ref, error) {
	folder := location{s.home(), s.root + "blobs/"}
	blobs, err := folder.all(ctx)
	if err != nil {
		return nil, err
	}
	refs := slices.Collect(maps.Keys(s.user.places.snapshot()))
	for _, blob := range blobs {
		ref := store.Ref{Hash: store.Hash(strings.TrimPrefix(blob.key, folder.key)), Size: blob.size}
		if ref.Validate() == nil {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, func(a, b store.Ref) int { return cmp.Compare(a.Hash, b.Hash) })
	return slices.Compact(refs), nil
}

// Remove implements store.Collector.
func (s *Store) Remove(ctx context.Context, refs []store.Ref, minAge time.Duration) ([]store.Ref, error) {
	var spared syncMap[store.Ref, bool]
	err := forEach(ctx, refs, func(ctx context.Context, ref store.Ref) error {
		if err := ref.Validate(); err != nil {
			return err
		}
		if young, err := s.isYounger(ctx, ref, minAge); young || err != nil {
			spared.set(ref, young)
			return err
		}
		s.user.places.delete(ref)
		return s.remove(ctx, s.blobKey(ref))
	})
	return slices.DeleteFunc(slices.Clone(refs), func(ref store.Ref) bool { return !spared.get(ref) }), err
}

// isYounger goes by the service's clock, as that dated the blob.
func (s *Store) isYounger(ctx context.Context, ref store.Ref, age time.Duration) (bool, error) {
	if age <= 0 {
		return false, nil
	}
	blob, err := s.head(ctx, s.blobKey(ref))
	if blob == nil || err != nil {
		return false, err
	}
	now, isKnown := awsmiddleware.GetServerTime(blob.ResultMetadata)
	if !isKnown {
		now = time.Now()
	}
	return now.Sub(aws.ToTime(blob.LastModified)) < age, nil
}

// dropPublishedBlob deletes a blob whose content a published object holds, so that it is not kept twice. If a
// URL has been given out for it, that waits until Close. A blob that is left only wastes room.
func (u *userFiles) dropPublishedBlob(ctx context.Context, ref store.Ref) {
	if u.lent.get(ref) {
		u.surplus.set(ref, true)
		return
	}
	_ = u.remove(ctx, u.blobKey(ref))
}

// dropSurplus deletes the blobs that dropPublishedBlob has left, where the published object is unchanged.
func (u *userFiles) dropSurplus(ctx context.Context) {
	_ = forEach(ctx, slices.Collect(maps.Keys(u.surplus.snapshot())), func(ctx context.Context, ref store.Ref) error {
		published, err := u.userObject(ctx, ref)
		if published != nil {
			err = u.remove(ctx, u.blobKey(ref))
		}
		if failure.KindOf(err) == failure.Lost {
			return err
		}
		return nil
	})
}
