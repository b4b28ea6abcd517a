package s3store

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// unfinished lists the multipart uploads whose keys start with prefix.
func (s *Store) unfinished(ctx context.Context, prefix string) (uploads []types.MultipartUpload, _ error) {
	request := &s3.ListMultipartUploadsInput{Bucket: s.bucket, Prefix: &prefix}
	pages := s3.NewListMultipartUploadsPaginator(s.client, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		uploads = append(uploads, page.Uploads...)
	}
	return uploads, nil
}

func (s *Store) parts(ctx context.Context, key, id *string) (parts []types.Part, _ error) {
	request := &s3.ListPartsInput{Bucket: s.bucket, Key: key, UploadId: id}
	pages := s3.NewListPartsPaginator(s.client, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		parts = append(parts, page.Parts...)
	}
	return parts, nil
}

func (s *Store) abort(ctx context.Context, key, id *string) error {
	request := &s3.AbortMultipartUploadInput{Bucket: s.bucket, Key: key, UploadId: id}
	_, err := s.client.AbortMultipartUpload(ctx, request)
	if codeOf(err) == "NoSuchUpload" {
		return nil
	}
	return s.explain(ctx, err)
}
