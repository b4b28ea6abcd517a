package s3store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tierwise/tierwise/internal/base/awsconfig"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/httpstore"
)

// backOff is short, since the fleet waits out a long outage and the engine a long throttling.
func backOff(attempt int, _ error) (time.Duration, error) {
	pause := 50 * time.Millisecond << min(attempt, 5)
	return pause/2 + rand.N(pause), nil
}

// statusOf is 0 unless err holds the service's answer.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		return answer.Response.StatusCode
	}
	return 0
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// explain gives an error of the SDK's its cause and kind. A refusal holds a *wire.Error.
func (s *Store) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if mayPass, cause := awsconfig.SendFailure(err); mayPass {
		return s.lost(ctx, cause)
	} else if cause != nil {
		err = cause
	} else if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		err = httpstore.S3Refusal{Code: refusal.ErrorCode(), Message: refusal.ErrorMessage(), Status: statusOf(err)}.Explain()
	}
	return fmt.Errorf("bucket %q: %w", *s.bucket, err)
}

func (s *Store) lost(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The cause is not wrapped, as an io.EOF within it could pass for the end of a blob.
	return failure.As(failure.Lost, fmt.Errorf("reaching bucket %q: %s", *s.bucket, cause.Error()))
}
