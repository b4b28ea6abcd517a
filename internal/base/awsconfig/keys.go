package awsconfig

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// requestTime is how long keys should last for a request that is sent at once.
const requestTime = time.Minute

// Keys holds the keys of one client. It renews temporary ones in the background, well before they expire, and
// goes on with the old ones for as long as it gets no others.
type Keys struct {
	// fetch asks the source, which may give the keys that are held once more.
	fetch func(held aws.Credentials) (aws.Credentials, error)

	mu    sync.Mutex
	state keyState
	// renewal is nil unless the source is being asked. It closes when that has answered.
	renewal chan struct{}
}

// Term describes the keys that sign at present.
type Term struct {
	// Serial changes with the keys.
	Serial int
	// Temporary keys can stop working. Unless EndIsKnown, only the service can say whether they have.
	Temporary, EndIsKnown bool
	// Interval is how often to look for new keys, to have them before these expire. It is 0 if none will come.
	Interval time.Duration
}

// Retrieve implements aws.CredentialsProvider. Its errors hold no secret.
func (k *Keys) Retrieve(ctx context.Context) (aws.Credentials, error) {
	s, err := k.usable(ctx, requestTime)
	return s.held, err
}

// Outlast prepares for signatures that must work for some time. It fails if the keys end sooner, and it is known
// that no others will follow.
func (k *Keys) Outlast(ctx context.Context, need time.Duration) (Term, error) {
	for {
		s, err := k.usable(ctx, need)
		switch {
		case err != nil:
			return Term{}, err
		case s.outlasts(need):
			return s.term(), nil
		case s.cannotBeRenewed():
			return Term{}, s.expiry(need)
		case !s.renewalIsOverdue():
			return s.term(), nil
		}
		// New keys may come only when these have expired, which is too late for whoever holds a signed URL.
		if pause.For(ctx, s.pause()) != nil {
			return Term{}, context.Cause(ctx)
		}
	}
}

// usable returns keys that work now. It waits for a renewal only if they would not outlast need.
func (k *Keys) usable(ctx context.Context, need time.Duration) (keyState, error) {
	s, renewal := k.renewIfDue(need)
	if renewal != nil && !s.outlasts(need) {
		select {
		case <-ctx.Done():
			return keyState{}, context.Cause(ctx)
		case <-renewal:
		}
		s = k.current()
	}
	if !s.outlasts(0) {
		return keyState{}, s.expiry(0)
	}
	return s, nil
}

func (k *Keys) current() keyState {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

func (k *Keys) renewIfDue(need time.Duration) (keyState, <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.renewal == nil && k.state.renewalIsDue(need) {
		k.renewal = make(chan struct{})
		go k.renew(k.state.held)
	}
	return k.state, k.renewal
}

func (k *Keys) renew(held aws.Credentials) {
	fresh, err := k.fetch(held)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state.take(fresh, err)
	close(k.renewal)
	k.renewal = nil
}

// refuse notes that the service no longer takes the keys that have a serial.
func (k *Keys) refuse(serial int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.state.serial == serial && k.state.outlasts(0) {
		k.state.ends = now()
	}
}
