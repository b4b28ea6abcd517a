package s3store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
)

const (
	smallestPart = 8 << 20
	mostParts    = 10_000
	partsAtOnce  = 4
	// bufferBudget gives way only to a single part that is larger.
	bufferBudget = 128 << 20
)

// partSize depends on the size alone, so that a later try cuts a blob at the same places.
func partSize(size int64) int64 { return max(smallestPart, (size+mostParts-1)/mostParts) }

// piece is part of a blob, in memory so that a request can be repeated.
type piece struct {
	body    []byte
	md5     [md5.Size]byte
	release func()
}

// read takes the next piece. With the last, it has checked the whole blob.
func (s *Store) read(ctx context.Context, blob io.Reader, size int64, last bool) (*piece, error) {
	weight := min(size, bufferBudget)
	if err := s.buffers.Acquire(ctx, weight); err != nil {
		return nil, context.Cause(ctx)
	}
	p := &piece{body: make([]byte, size), release: func() { s.buffers.Release(weight) }}
	_, err := io.ReadFull(blob, p.body)
	if err == nil && last {
		_, err = io.Copy(io.Discard, blob)
	}
	if err != nil {
		p.release()
		return nil, err
	}
	p.md5 = md5.Sum(p.body)
	return p, nil
}

// contentMD5 has the service check what arrives. It is the one checksum that all of them know.
func (p *piece) contentMD5() *string { return aws.String(base64.StdEncoding.EncodeToString(p.md5[:])) }

// Put implements store.Store. A big blob goes in parts, and those that an earlier Put left are
// read but not sent again.
func (s *Store) Put(ctx context.Context, ref store.Ref, r io.Reader) error {
	if err := ref.Validate(); err != nil {
		return err
	}
	blob := store.Verify(ref, io.NopCloser(r))
	if ref.Size > smallestPart {
		return s.putInParts(ctx, ref, blob)
	}
	p, err := s.read(ctx, blob, ref.Size, true)
	if err != nil {
		return err
	}
	defer p.release()
	_, err = s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: s.bucket, Key: s.blobKey(ref), Body: bytes.NewReader(p.body), ContentMD5: p.contentMD5()})
	return s.explain(ctx, err)
}

// multipart is an upload that is not yet an object.
type multipart struct {
	key, id *string
	// sent holds the ETags of the parts that an earlier try left, by number.
	sent map[int32]string
}

func (s *Store) putInParts(ctx context.Context, ref store.Ref, blob io.Reader) error {
	upload, err := s.resumeOrBegin(ctx, s.blobKey(ref))
	if err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, upload, blob, ref.Size)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: s.bucket, Key: upload.key, UploadId: upload.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
		err = s.explain(ctx, err)
	}
	if kind := failure.KindOf(err); err == nil || ctx.Err() != nil || kind == failure.Lost || kind == failure.Throttled {
		// What was sent is kept for the next try.
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = s.abort(ctx, upload.key, upload.id)
	if has, _ := s.Has(ctx, ref); has && !errors.Is(err, failure.ErrCorrupt) {
		// Another Put finished the same upload, or the answer to this one's last request was lost.
		return nil
	}
	return err
}

func (s *Store) resumeOrBegin(ctx context.Context, key *string) (multipart, error) {
	// Keys that may not list uploads can still begin one.
	if left, _ := s.unfinished(ctx, *key); len(left) > 0 {
		upload := multipart{key: key, id: left[0].UploadId, sent: map[int32]string{}}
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
	return multipart{key: key, id: begun.UploadId}, nil
}

func (s *Store) sendParts(ctx context.Context, upload multipart, blob io.Reader, size int64) ([]types.CompletedPart, error) {
	each := partSize(size)
	parts := make([]types.CompletedPart, (size+each-1)/each)
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(partsAtOnce)
	for i := range parts {
		p, err := s.read(ctx, blob, min(each, size-int64(i)*each), i == len(parts)-1)
		if err != nil {
			if failed := sending.Wait(); failed != nil {
				err = failed
			}
			return nil, err
		}
		sending.Go(func() (err error) {
			defer p.release()
			parts[i], err = s.sendPart(ctx, upload, int32(i+1), p)
			return err
		})
	}
	return parts, sending.Wait()
}

func (s *Store) sendPart(ctx context.Context, upload multipart, number int32, p *piece) (types.CompletedPart, error) {
	// Under some kinds of encryption an ETag is no MD5, and every part is sent again.
	if tag := upload.sent[number]; strings.Trim(tag, `"`) == hex.EncodeToString(p.md5[:]) {
		return types.CompletedPart{PartNumber: &number, ETag: &tag}, nil
	}
	sent, err := s.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: s.bucket, Key: upload.key, UploadId: upload.id, PartNumber: &number, Body: bytes.NewReader(p.body), ContentMD5: p.contentMD5(),
	})
	if err != nil {
		return types.CompletedPart{}, fmt.Errorf("part %d: %w", number, s.explain(ctx, err))
	}
	return types.CompletedPart{PartNumber: &number, ETag: sent.ETag}, nil
}
