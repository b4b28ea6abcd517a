// Package awsconfig finds the region and keys for a service as AWS's own tools do.
package awsconfig

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/platform"
)

// keepAlive holds a silent connection open, as that of a long Lambda call is, through routers that
// forget one within minutes. It also finds out within about a minute that the far end has gone.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 4}

// Config is what a service's client is made from.
type Config struct {
	aws.Config
	// Transport carries the client's requests.
	Transport *http.Transport
}

// Load fails unless there are both a region and keys.
func Load(ctx context.Context, where platform.AWS) (Config, error) {
	if u, err := url.Parse(where.Endpoint); where.Endpoint != "" && (err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
		return Config{}, errors.New("endpoint must start with https:// or http://, name a host, and hold no user or password")
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(where.Region), config.WithSharedConfigProfile(where.Profile), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		// A signed URL ends with its keys, and the SDK would take a role for only 15 minutes.
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.Duration = cmp.Or(o.Duration, time.Hour) }))
	if err != nil {
		return Config{}, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if where.Endpoint != "" {
		cfg.BaseEndpoint = &where.Endpoint
	}
	if cfg.Region == "" {
		if cfg.BaseEndpoint == nil {
			return Config{}, errors.New("no AWS region is known; give region, or set AWS_REGION")
		}
		// Services that have no regions answer to this one.
		cfg.Region = "us-east-1"
	}
	cfg.Credentials = &keys{source: cfg.Credentials}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return Config{}, cmp.Or(context.Cause(ctx), err)
	}

	web := wire.NewTransport()
	web.DialContext = (&net.Dialer{Timeout: 10 * time.Second, KeepAliveConfig: keepAlive}).DialContext
	// S3 closes idle connections sooner than most servers.
	web.IdleConnTimeout = 15 * time.Second
	if built, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		// This holds the authorities of AWS_CA_BUNDLE.
		web.TLSClientConfig = built.GetTransport().TLSClientConfig
	}
	cfg.HTTPClient = &http.Client{Transport: web, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return Config{Config: cfg, Transport: web}, nil
}

// KeysError means that no keys could be had.
type KeysError struct{ cause error }

func (e *KeysError) Error() string {
	if _, ok := errors.AsType[*processcreds.ProviderError](e.cause); ok {
		// Its message may quote what the program printed.
		return "found no AWS keys: the profile's credential_process failed, or printed something other than keys"
	}
	return fmt.Sprintf("found no AWS keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give a profile that is logged in (%v)", e.cause)
}

// SendFailure returns why a request got no answer, or nil if err is of another sort. mayPass is false
// where waiting would not help.
func SendFailure(err error) (mayPass bool, cause error) {
	if noKeys, ok := errors.AsType[*KeysError](err); ok {
		// Keys that worked at the start are being renewed, which may need the network.
		_, offline := errors.AsType[*smithyhttp.RequestSendError](noKeys.cause)
		return offline, noKeys
	}
	unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err)
	if !ok {
		return false, nil
	}
	cause = unsent.Err
	if quoting, ok := errors.AsType[*url.Error](cause); ok {
		cause = quoting.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	return !untrusted && !errors.Is(cause, http.ErrSchemeMismatch), cause
}
