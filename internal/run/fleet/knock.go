package fleet

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// knock finds out whether anything listens at a function's address, or at the proxy on the way to
// it. It makes no call, since each is paid for.
func knock(ctx context.Context, address string, limit time.Duration) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
		u = proxy
	}
	port := u.Port()
	if port == "" {
		port = u.Scheme
	}
	conn, err := (&net.Dialer{Timeout: limit}).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return failure.As(failure.Lost, fmt.Errorf("reaching the function: %w", err))
	}
	return conn.Close()
}
