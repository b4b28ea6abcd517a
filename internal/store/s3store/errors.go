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

// retryDelay is the pause that the SDK's own retry loop makes. It is short, because the fleet waits out a
// long outage, and the engine waits out a long throttling.
func retryDelay(attempt int, _ error) (time.Duration, error) {
	pause := 50 * time.Millisecond << min(attempt, 5)
	return pause/2 + rand.N(pause), nil
}

// statusOf returns the HTTP status of the service's answer in err, or 0 if there was no answer.
func statusOf(err error) int {
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || answer.Response == nil || answer.Response.Response == nil {
		return 0
	}
	return answer.Response.StatusCode
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func (s *Store) explain(ctx context.Context, err error) error { return explain(ctx, *s.bucket, err) }

// explain gives an error of the SDK's its cause and kind. A refusal holds a *wire.Error.
func explain(ctx context.Context, bucket string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	temporary, cause := awsconfig.SendFailure(err)
	refusal, refused := errors.AsType[smithy.APIError](err)
	switch {
	case temporary:
		return lost(ctx, bucket, cause)
	case cause != nil:
		err = cause
	case refused:
		stated := httpstore.S3Refusal{Code: refusal.ErrorCode(), Message: refusal.ErrorMessage(), Status: statusOf(err)}
		err = stated.Explain()
	}
	return fmt.Errorf("bucket %q: %w", bucket, err)
}

func lost(ctx context.Context, bucket string, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The cause is not wrapped, as an io.EOF within it could pass for the end of a blob.
	return failure.As(failure.Lost, fmt.Errorf("reaching bucket %q: %s", bucket, cause.Error()))
}
