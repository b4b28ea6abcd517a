package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/store/httpstore"
)

const (
	// connectLimit is how long it takes to find out that a firewall drops our packets. It allows
	// for the loss of one.
	connectLimit   = 2500 * time.Millisecond
	handshakeLimit = 5 * time.Second
)

// Conn is a connection to the server that issued a pass.
type Conn struct {
	conn  *http.ClientConn
	grant string
}

// Dial tries all of a pass's addresses at once. Only a server that proves to have the key is told
// anything.
func Dial(ctx context.Context, pass Pass) (*Conn, error) {
	transport := &http.Transport{
		Protocols: protocols(), HTTP2: limits(), DisableCompression: true,
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return findServer(ctx, pass) },
	}
	conn, err := transport.NewClientConn(ctx, "https", "peer:443")
	if err != nil {
		return nil, err
	}
	return &Conn{conn: conn, grant: pass.Grant}, nil
}

func findServer(ctx context.Context, pass Pass) (found net.Conn, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type try struct {
		conn net.Conn
		err  error
	}
	tries := make(chan try)
	for _, address := range pass.Addresses {
		go func() {
			conn, err := handshake(ctx, address, pass.Fingerprint)
			tries <- try{conn, err}
		}()
	}
	var causes []string
	for range pass.Addresses {
		t := <-tries
		switch {
		case t.err != nil:
			causes = append(causes, t.err.Error())
		case found != nil:
			t.conn.Close()
		default:
			found = t.conn
			cancel()
		}
	}
	if found == nil {
		return nil, errors.New(strings.Join(causes, ", "))
	}
	return found, nil
}

func handshake(ctx context.Context, address, fingerprint string) (net.Conn, error) {
	plain, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	conn := tls.Client(plain, trusting(fingerprint))
	if err := conn.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return conn, nil
}

// RoundTrip implements http.RoundTripper.
func (c *Conn) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+c.grant)
	return c.conn.RoundTrip(req)
}

// Blobs is the store behind the server, as far as the grant goes.
func (c *Conn) Blobs() httpstore.Blobs {
	return httpstore.Blobs{Via: c, URL: func(_, target string) string { return "https://peer" + target }}
}

// Close hangs up.
func (c *Conn) Close() error { return c.conn.Close() }
