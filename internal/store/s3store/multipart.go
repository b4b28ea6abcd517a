package s3store

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// multipart is an upload that is not yet an object.
type multipart struct {
	store   *Store
	key, id *string
	// sent holds the ETags of the parts that an earlier try left, by number.
	sent map[int32]string
}

func (s *Store) resumeOrBegin(ctx context.Context, key *string) (multipart, error) {
	// Keys that may not list uploads can still begin one.
	if left, _ := s.unfinished(ctx, *key); len(left) > 0 {
		upload := multipart{store: s, key: key, id: left[0].UploadId, sent: map[int32]string{}}
		if parts, err := s.parts(ctx, key, upload.id); err == nil {
			for _, part := range parts {
				upload.sent[aws.ToInt32(part.PartNumber)] = aws.ToString(part.ETag)
			}
			return upload, nil
		}
	}
	begun, err := s.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: s.bucket, Key: key})
	if err != nil {
		return multipart{}, s.explain(ctx, err)
	}
	return multipart{store: s, key: key, id: begun.UploadId}, nil
}

// send sends the parts, and then has the service join them into an object.
func (m multipart) send(ctx context.Context, blob io.Reader, size int64) error {
	parts, err := m.sendParts(ctx, blob, size)
	if err != nil {
		return err
	}
	_, err = m.store.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: m.store.bucket, Key: m.key, UploadId: m.id,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return m.store.explain(ctx, err)
}

func (m multipart) sendParts(ctx context.Context, blob io.Reader, size int64) ([]types.CompletedPart, error) {
	each := partSize(size)
	parts := make([]types.CompletedPart, (size+each-1)/each)
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(partsAtOnce)
	for i := range parts {
		p, err := m.store.readPart(ctx, blob, min(each, size-int64(i)*each), i == len(parts)-1)
		if err != nil {
			if failed := sending.Wait(); failed != nil {
				err = failed
			}
			return nil, err
		}
		sending.Go(func() (err error) {
			defer p.release()
			parts[i], err = m.sendPart(ctx, int32(i+1), p)
			return err
		})
	}
	return parts, sending.Wait()
}

func (m multipart) sendPart(ctx context.Context, number int32, p *bufferedPart) (types.CompletedPart, error) {
	// Under some kinds of encryption an ETag is no MD5, and every part is sent again.
	if tag := m.sent[number]; strings.Trim(tag, `"`) == hex.EncodeToString(p.md5[:]) {
		return types.CompletedPart{PartNumber: &number, ETag: &tag}, nil
	}
	sent, err := m.store.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: m.store.bucket, Key: m.key, UploadId: m.id, PartNumber: &number,
		Body: bytes.NewReader(p.body), ContentMD5: p.contentMD5(),
	})
	if err != nil {
		return types.CompletedPart{}, fmt.Errorf("part %d: %w", number, m.store.explain(ctx, err))
	}
	return types.CompletedPart{PartNumber: &number, ETag: sent.ETag}, nil
}
