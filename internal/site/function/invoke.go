package function

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// httpCarrier reaches a function that runs Serve.
type httpCarrier struct {
	endpoint     Endpoint
	web          *http.Transport
	stopPatience time.Duration
}

func (c *httpCarrier) Close() { c.web.CloseIdleConnections() }

// Carry drops the call when ctx ends, upon which the function stops the job, and then asks whether
// it has.
func (c *httpCarrier) Carry(ctx context.Context, call *Call) (Record, error) {
	req, err := wire.Request(ctx, http.MethodPost, c.endpoint.url.JoinPath(callRoute).String(), call)
	if err != nil {
		return Record{}, err
	}
	var got progress
	record, err := wire.Ask[Record](c.web, got.watch(c.authorize(req)))
	switch {
	case err == nil:
		return record, nil
	case ctx.Err() != nil:
		if got.sent.Load() {
			if err := c.confirmStop(ctx, call.Job.Name); err != nil {
				return Record{}, err
			}
		}
		return Record{}, context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return interpret(call.Job.Name, refusal, err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		// Waiting will not mend this.
		return Record{}, err
	}
	if !got.connected.Load() {
		return Record{}, failure.As(failure.Lost, fmt.Errorf("connecting to the function: %w", err))
	}
	return Record{}, failure.As(failure.Vanished, fmt.Errorf("the call to the function broke off: %w", err))
}

func (c *httpCarrier) authorize(req *http.Request) *http.Request {
	req.Header.Set("Authorization", "Bearer "+c.endpoint.token)
	return req
}

// interpret gives its meaning to a reply that is no success, from the function or from a proxy.
func interpret(job string, refusal *wire.Error, err error) (Record, error) {
	switch {
	case refusal.Kind == wire.Denied:
		err = fmt.Errorf("%w; the variable that token_env names must hold the token "+
			"that the function was started with", err)
	case refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusServiceUnavailable:
		err = failure.As(failure.Throttled, err)
	case refusal.Status == http.StatusBadGateway:
		err = failure.As(failure.Vanished, err)
	case refusal.Status == http.StatusGatewayTimeout:
		return OverLimit(job, failure.Overtime, fmt.Sprintf("%v (%v)", errOvertime, err)), nil
	case refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden:
		err = fmt.Errorf("%w; the platform in front of the function wants a login of its own, "+
			"so let it admit every caller and leave the check to the token", err)
	}
	return Record{}, err
}

// progress is how far a request got.
type progress struct {
	connected atomic.Bool
	// sent is false only if the function cannot have had the whole call, and so has not begun it.
	sent atomic.Bool
}

func (p *progress) watch(req *http.Request) *http.Request {
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		// The transport starts over if an idle connection turns out to be closed.
		GetConn: func(string) { p.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { p.connected.Store(true) },
	}))
	again := req.GetBody
	req.Body = &watchedBody{req.Body, req.ContentLength, &p.sent}
	req.GetBody = func() (io.ReadCloser, error) {
		body, err := again()
		return &watchedBody{body, req.ContentLength, &p.sent}, err
	}
	return req
}

type watchedBody struct {
	io.ReadCloser
	left int64
	sent *atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= int64(n)
	if b.left <= 0 {
		b.sent.Store(true)
	}
	return n, err
}
