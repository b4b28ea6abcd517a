package awsconfig

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// minKeyLifetime lets a URL signed now outlast the longest Lambda call.
	minKeyLifetime = 20 * time.Minute
	// minRenewalInterval keeps a source whose keys never last that long from being asked at every use.
	minRenewalInterval = time.Minute
)

// renewingKeys renews temporary keys well before they expire, and keeps secrets out of its errors.
type renewingKeys struct {
	source aws.CredentialsProvider

	mu      sync.Mutex
	renewed time.Time
}

func (k *renewingKeys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if k.source == nil {
		return aws.Credentials{}, &KeysError{errors.New("no source of keys is configured")}
	}
	got, err := k.source.Retrieve(ctx)
	if err != nil {
		return got, &KeysError{err}
	}
	cache, isCached := k.source.(*aws.CredentialsCache)
	expiresSoon := got.CanExpire && time.Until(got.Expires) < minKeyLifetime
	if !isCached || !expiresSoon {
		return got, nil
	}
	claimed := k.claimRenewal()
	if !claimed {
		return got, nil
	}
	cache.Invalidate()
	if fresh, err := cache.Retrieve(ctx); err == nil {
		return fresh, nil
	}
	return got, nil
}

// claimRenewal reports whether the caller is to renew the keys now, and if so, notes the time.
func (k *renewingKeys) claimRenewal() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.renewed) < minRenewalInterval {
		return false
	}
	k.renewed = time.Now()
	return true
}
