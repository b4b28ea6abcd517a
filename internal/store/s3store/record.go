package s3store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// record is a note about an output, which the store keeps as JSON beside its blobs.
type record[T any] struct {
	store *Store
	key   string
}

func (u *userFiles) recordKey(kind string, about location) string {
	return u.root + "records/" + kind + "-" + string(stampOf(about.path()))
}

// read returns the zero value if there is no record.
func (r record[T]) read(ctx context.Context) (value T, _ error) {
	reply, err := r.store.client.GetObject(ctx, &s3.GetObjectInput{Bucket: r.store.bucket, Key: &r.key})
	if codeOf(err) == "NoSuchKey" {
		return value, nil
	}
	if err != nil {
		return value, r.store.explain(ctx, err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return value, lost(ctx, *r.store.bucket, err)
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, fmt.Errorf("%s is damaged (%w); delete it", location{r.store.home(), r.key}, err)
	}
	return value, nil
}

func (r record[T]) write(ctx context.Context, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	request := &s3.PutObjectInput{Bucket: r.store.bucket, Key: &r.key, Body: bytes.NewReader(text)}
	_, err = r.store.client.PutObject(ctx, request)
	return r.store.explain(ctx, err)
}

func (r record[T]) delete(ctx context.Context) error { return r.store.remove(ctx, &r.key) }
