package wire

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/tierwise/tierwise/internal/base/lifetime"
)

// Loopback listens on a free port that only this machine can reach, and returns its URL too.
func Loopback() (net.Listener, string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// Serve answers requests until ctx ends. It then cancels those in progress, and returns once they
// have cleared up after themselves.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// Clients drop idle connections sooner, so that none is closed under a request just sent.
	server := &http.Server{ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute}
	return ServeWith(ctx, server, listener, handler)
}

// ServeWith is Serve for a server with settings of its own.
func ServeWith(ctx context.Context, server *http.Server, listener net.Listener, handler http.Handler) error {
	requests := lifetime.New()
	defer requests.Close()
	server.Handler = Handler(func(w http.ResponseWriter, r *http.Request) error {
		ctx, leave, err := requests.Enter(r.Context())
		if err != nil {
			return err
		}
		defer leave()
		handler.ServeHTTP(w, r.WithContext(ctx))
		return nil
	})
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-ended:
		return err
	}
}
