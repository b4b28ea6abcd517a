package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// maxKeyLength is S3's limit, in bytes.
const maxKeyLength = 1024

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

// bucket is any bucket that the store's keys reach, with a client for its region.
type bucket struct {
	name   string
	client *s3.Client
	// pageSize is how many keys a listing asks for at a time.
	pageSize int32
}

// home is the bucket that holds the blobs.
func (s *Store) home() *bucket {
	return &bucket{name: *s.bucket, client: s.client, pageSize: s.pageSize}
}

// bucketNamed finds a bucket's region the first time that it is used.
func (u *userFiles) bucketNamed(ctx context.Context, name string) (*bucket, error) {
	if name == *u.bucket {
		return u.home(), nil
	}
	if !bucketName.MatchString(name) {
		return nil, badPathf("%q cannot be the name of a bucket; write s3://BUCKET/KEY, with the name in full", name)
	}
	defer u.lock(name)()
	client := u.clients.get(name)
	if client == nil {
		region, err := u.regionOf(ctx, name)
		if err != nil {
			return nil, err
		}
		client = s3.New(u.client.Options(), func(o *s3.Options) { o.Region = cmp.Or(region, o.Region) })
		u.clients.set(name, client)
	}
	return &bucket{name: name, client: client, pageSize: u.pageSize}, nil
}

// regionOf returns "" if the service does not say. S3 names the region even when it refuses the request.
func (u *userFiles) regionOf(ctx context.Context, name string) (string, error) {
	found, err := u.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name})
	switch status := statusOf(err); {
	case err == nil:
		return aws.ToString(found.BucketRegion), nil
	case status == http.StatusNotFound:
		return "", noSuchBucket(name)
	case isRefusal(status):
		refusal, _ := errors.AsType[*smithyhttp.ResponseError](err)
		return refusal.Response.Header.Get("X-Amz-Bucket-Region"), nil
	}
	return "", explain(ctx, name, err)
}

// locate takes a path of the form "bucket/key" apart.
func (u *userFiles) locate(ctx context.Context, path string) (location, error) {
	name, key, _ := strings.Cut(path, "/")
	if err := checkPath(path); err != nil {
		return location{}, err
	}
	b, err := u.bucketNamed(ctx, name)
	return location{b, key}, err
}

// checkPath refuses a path that could not name both an object and a file, or a prefix and a folder.
func checkPath(path string) error {
	_, key, hasKey := strings.Cut(path, "/")
	name := "s3://" + path
	switch {
	case !hasKey:
		return badPathf("%q has no key; write s3://BUCKET/KEY", name)
	case len(key) > maxKeyLength:
		return badPathf("%.200q is too long, as S3 takes keys of up to %d bytes; shorten it", name, maxKeyLength)
	case !utf8.ValidString(key), strings.ContainsRune(key, 0):
		return badPathf("%q is not plain UTF-8, which S3 needs; rename it", name)
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(path, "/"), "/") {
		if part == "" || part == "." || part == ".." {
			return badPathf(`%q cannot be a file's name, as a part of it is empty, "." or ".."; rename it`, name)
		}
	}
	return nil
}

func isFolder(path string) bool { return strings.HasSuffix(path, "/") }

// explain is for a request about the user's objects, where a wrong name or a missing permission is the fault
// of one path and not of the store.
func (b *bucket) explain(ctx context.Context, err error) error {
	switch codeOf(err) {
	case "NoSuchBucket":
		return noSuchBucket(b.name)
	case "AccessDenied", "AllAccessDisabled":
		return pathError{explain(ctx, b.name, err)}
	}
	return explain(ctx, b.name, err)
}

// pathError concerns one path. Others may still work.
type pathError struct{ error }

func (e pathError) Unwrap() error { return e.error }

func badPathf(format string, args ...any) error { return pathError{fmt.Errorf(format, args...)} }

func isPathError(err error) bool {
	_, is := errors.AsType[pathError](err)
	return is
}

func noSuchBucket(name string) error {
	return badPathf("the bucket %q does not exist; correct the name, or create the bucket", name)
}

// isRefusal reports whether an HTTP status says that the same request would fail again.
func isRefusal(status int) bool {
	return status/100 == 3 || status/100 == 4 && status != http.StatusTooManyRequests
}
