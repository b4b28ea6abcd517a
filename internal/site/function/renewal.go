package function

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
)

// Renewal keeps a call's URLs working for longer than the keys that signed them. Whenever the device has new keys,
// it signs all the URLs again, and leaves them in the store as an edition. The function reads that while the
// old keys still work. Each edition leads to the next.
type Renewal struct {
	// Key encrypts the editions.
	Key []byte `json:"key"`
	// First takes a GET, which fails until there is a first edition.
	First string `json:"first"`
	// Interval is how often to look for an edition.
	Interval time.Duration `json:"interval"`
}

// edition is a call's URLs, signed with one set of keys.
type edition struct {
	// Queries has each URL's new query, by the queryID of the one in the call.
	Queries map[string]string `json:"queries"`
	Next    string            `json:"next"`
}

// queryID stands for the query of a signed URL, which may be kilobytes long.
func queryID(query string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(query))) }

// storeTransport carries requests to signed URLs.
type storeTransport struct {
	*http.Transport
	// newQuery returns a query with a newer signature, or "".
	newQuery func(*http.Request) string
}

func (t storeTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if query := t.newQuery(req); query != "" {
		req = req.Clone(req.Context())
		req.URL.RawQuery = query
	}
	return t.Transport.RoundTrip(req)
}

// latestKey leads from the context of a call to its latest edition.
type latestKey struct{}

// queryInLatestEdition is the function's newQuery.
func queryInLatestEdition(req *http.Request) string {
	latest, isRenewed := req.Context().Value(latestKey{}).(*atomic.Pointer[edition])
	if !isRenewed {
		return ""
	}
	return latest.Load().Queries[queryID(req.URL.RawQuery)]
}

// followRenewal reads editions until stop is called. Requests under the new context use the latest.
func (e *Executor) followRenewal(ctx context.Context, r *Renewal) (_ context.Context, stop func()) {
	if r == nil || r.Interval <= 0 {
		return ctx, func() {}
	}
	latest := new(atomic.Pointer[edition])
	latest.Store(&edition{Next: r.First})
	// A job that has been cut short may still have something to put in the store.
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	go every(following, r.Interval, func() {
		if next, err := readSealed[edition](following, e.web, latest.Load().Next, r.Key); err == nil {
			latest.Store(&next)
		}
	})
	return context.WithValue(ctx, latestKey{}, latest), stop
}

// every calls do after each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	for pause.For(ctx, interval) == nil {
		do()
	}
}
