package httpstore

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// LargestS3Put is the most that S3 takes in one PUT, or copies in one request.
const LargestS3Put = 5 << 30

// S3Refusal is an error as an S3 service states it. Its other fields can quote keys and signatures.
type S3Refusal struct {
	XMLName xml.Name `xml:"Error"`
	Code    string
	Message string
	Status  int `xml:"-"`
}

// Explain names the cause, and gives it a kind.
func (r S3Refusal) Explain() *wire.Error {
	e := &wire.Error{Kind: wire.Failed, Status: r.Status}
	says := func(words string) bool { return strings.Contains(strings.ToLower(r.Message), words) }
	is := func(codes string) bool { return strings.Contains(" "+codes+" ", " "+r.Code+" ") }
	switch {
	case is("NoSuchKey"):
		e.Kind = wire.Missing
		e.Message = "the object is not in the store"
	case is("NoSuchBucket"):
		e.Message = "the bucket does not exist; create it, or correct bucket"
	case is("InvalidAccessKeyId"):
		e.Kind = wire.Denied
		e.Message = "the store does not know the access key"
	case is("SignatureDoesNotMatch"):
		e.Kind = wire.Denied
		e.Message = "the store refused the signature, so the secret key is wrong or a proxy changed the request"
	case is("ExpiredToken InvalidToken InvalidTokenId TokenRefreshRequired"):
		e.Kind = wire.Denied
		e.Message = "the temporary keys have expired or are not valid; log in again"
	case is("RequestTimeTooSkewed"), is("AccessDenied") && (says("not valid yet") || says("not yet valid")):
		e.Kind = wire.Denied
		e.Message = "the device's clock is too far from the store's; set it right"
	case is("AccessDenied") && says("expired"):
		e.Kind = wire.Denied
		e.Message = "the store refused a URL that has expired"
	case is("PermanentRedirect TemporaryRedirect IllegalLocationConstraintException InvalidRegion"),
		is("AuthorizationHeaderMalformed AuthorizationQueryParametersError") && says("region"):
		e.Message = fmt.Sprintf("the bucket is in another region; correct region: %.200q", r.Message)
	case is("AccessDenied AllAccessDisabled"):
		e.Kind, e.Message = wire.Denied, fmt.Sprintf("the keys lack a permission on the bucket: %.400q", r.Message)
	case is("QuotaExceeded XMinioAdminBucketQuotaExceeded XMinioStorageFull"), r.Status == http.StatusInsufficientStorage:
		e.Failure = failure.Full
		e.Message = "the store is full or over its quota"
	case is("SlowDown"), r.Status == http.StatusServiceUnavailable, r.Status == http.StatusTooManyRequests:
		e.Failure = failure.Throttled
		e.Message = "the store is too busy"
	case is("InternalError RequestTimeout"), r.Status == http.StatusBadGateway, r.Status == http.StatusGatewayTimeout:
		e.Failure = failure.Throttled
		e.Message = "the store failed for the moment"
	default:
		e.Message = fmt.Sprintf("the store answered %d: %.200q", r.Status, r.Message)
	}
	e.Message += fmt.Sprintf(" (%.60s)", r.Code)
	return e
}

// explaining turns an S3 service's refusals into errors, and leaves other replies as they are.
type explaining struct{ via http.RoundTripper }

func (e explaining) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := e.via.RoundTrip(req)
	if err != nil || resp.StatusCode/100 == 2 || !signedForS3(req.URL.RawQuery) {
		return resp, err
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	refusal := S3Refusal{Status: resp.StatusCode}
	if xml.NewDecoder(bytes.NewReader(text)).Decode(&refusal) != nil {
		// A proxy's page may quote the URL.
		refusal.Code = http.StatusText(resp.StatusCode)
		refusal.Message = "a reply that is not S3's"
	}
	return nil, refusal.Explain()
}

func signedForS3(address string) bool { return strings.Contains(address, "X-Amz-Signature=") }

// whileBusy repeats a request a few times if the store asks for that, as S3 does now and then.
func whileBusy(ctx context.Context, try func() error) error {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		err := try()
		if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Failure != failure.Throttled || pause > 2*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}
