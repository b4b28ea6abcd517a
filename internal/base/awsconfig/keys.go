package awsconfig

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// wantedLife lets a URL signed now outlast the longest Lambda call.
	wantedLife = 20 * time.Minute
	// renewalGap spares a source whose keys never last that long.
	renewalGap = time.Minute
)

// keys renews temporary keys well before they expire, and keeps secrets out of its errors.
type keys struct {
	source aws.CredentialsProvider

	mu      sync.Mutex
	renewed time.Time
}

func (k *keys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if k.source == nil {
		return aws.Credentials{}, &KeysError{errors.New("no source of keys is configured")}
	}
	got, err := k.source.Retrieve(ctx)
	if err != nil {
		return got, &KeysError{err}
	}
	if cache, ok := k.source.(*aws.CredentialsCache); ok && got.CanExpire && time.Until(got.Expires) < wantedLife && k.due() {
		cache.Invalidate()
		if fresh, err := cache.Retrieve(ctx); err == nil {
			return fresh, nil
		}
	}
	return got, nil
}

func (k *keys) due() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.renewed) < renewalGap {
		return false
	}
	k.renewed = time.Now()
	return true
}
