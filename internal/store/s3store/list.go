package s3store

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// largestPage is the most keys that S3 lists at a time.
const largestPage = 1000

// listing asks for the keys that start with a prefix.
type listing struct {
	prefix string
	// after, unless "", leaves out the keys up to and including it.
	after string
	// shallow lists each subfolder in place of what it holds.
	shallow bool
}

// page is part of a listing.
type page struct {
	objects []object
	folders []string
	// end is the greatest key or folder in the page, and isLast means that no page follows.
	end    string
	isLast bool
}

// list visits each page until visit returns false.
func (b *bucket) list(ctx context.Context, l listing, visit func(page) bool) error {
	// MinIO refuses a prefix whose last part is only dots, so the whole of that folder is listed.
	if folder, start := path.Split(l.prefix); slices.Contains([]string{".", ".."}, strings.TrimSpace(start)) {
		l.prefix = folder
	}
	// XML cannot carry every character that a key can, so keys are asked for in the form of URLs.
	request := &s3.ListObjectsV2Input{
		Bucket: &b.name, Prefix: &l.prefix, MaxKeys: &b.pageSize, EncodingType: types.EncodingTypeUrl,
	}
	if l.after != "" {
		request.StartAfter = &l.after
	}
	if l.shallow {
		request.Delimiter = aws.String("/")
	}
	where := location{b, l.prefix}
	tokens := map[string]bool{}
	for {
		reply, err := b.client.ListObjectsV2(ctx, request)
		if err != nil {
			return fmt.Errorf("listing %s: %w", where, b.explain(ctx, err))
		}
		p, err := b.decodePage(reply)
		if err != nil {
			return fmt.Errorf("listing %s: %w", where, err)
		}
		token := aws.ToString(reply.NextContinuationToken)
		if !p.isLast && (token == "" || tokens[token]) {
			return fmt.Errorf("listing %s: the service cut the list short, and gave no way to get the rest; "+
				"check that it, and any proxy, supports ListObjectsV2", where)
		}
		wantsMore := visit(p)
		if !wantsMore || p.isLast {
			return nil
		}
		tokens[token] = true
		request.ContinuationToken = &token
	}
}

func (b *bucket) decodePage(reply *s3.ListObjectsV2Output) (page, error) {
	decode := url.QueryUnescape
	if reply.EncodingType != types.EncodingTypeUrl {
		decode = func(key string) (string, error) { return key, nil }
	}
	p := page{isLast: !aws.ToBool(reply.IsTruncated)}
	for _, entry := range reply.Contents {
		key, err := decode(aws.ToString(entry.Key))
		if err != nil {
			return page{}, err
		}
		p.end = max(p.end, key)
		p.objects = append(p.objects, object{
			location: location{b, key}, etag: aws.ToString(entry.ETag),
			size: aws.ToInt64(entry.Size), modified: aws.ToTime(entry.LastModified),
		})
	}
	for _, entry := range reply.CommonPrefixes {
		folder, err := decode(aws.ToString(entry.Prefix))
		if err != nil {
			return page{}, err
		}
		p.end = max(p.end, folder)
		p.folders = append(p.folders, folder)
	}
	return p, nil
}

// all returns every object whose key starts with the location's.
func (l location) all(ctx context.Context) (objects []object, err error) {
	err = l.bucket.list(ctx, listing{prefix: l.key}, func(p page) bool {
		objects = append(objects, p.objects...)
		return true
	})
	return objects, err
}

// first returns the first key that starts with the location's, or "".
func (l location) first(ctx context.Context) (key string, err error) {
	oneByOne := *l.bucket
	oneByOne.pageSize = 1
	err = oneByOne.list(ctx, listing{prefix: l.key}, func(p page) bool {
		key = p.end
		return key == ""
	})
	return key, err
}
