package function

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// confirmStop returns nil once the function has said that a job has ended. It works although ctx
// has ended. It asks several times, as each request may reach another instance.
func (c *httpCarrier) confirmStop(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.stopPatience)
	defer cancel()
	cause := fmt.Errorf("no answer within %v", c.stopPatience)
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 20 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second,
	}
	for ctx.Err() == nil {
		reply, err := c.askToStop(ctx, name)
		switch {
		case err != nil:
			if ctx.Err() == nil {
				cause = err
			}
		case reply.State == Ended:
			return nil
		case reply.State == Unstopped:
			return failure.As(failure.Unstopped, errors.New(reply.Cause))
		default:
			cause = errors.New("the instance that answered does not know the job")
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
	return unconfirmedStop(cause)
}

func unconfirmedStop(cause error) error {
	return failure.As(failure.Unstopped, fmt.Errorf("the function did not confirm that the job has stopped: %w", cause))
}

func (c *httpCarrier) askToStop(ctx context.Context, name string) (StopReply, error) {
	req, err := wire.NewRequest(ctx, http.MethodDelete, c.endpoint.url.JoinPath(callRoute, name).String(), nil)
	if err != nil {
		return StopReply{}, err
	}
	reply, err := wire.Ask[StopReply](c.web, c.authorize(req))
	if err == nil && reply.Job != name {
		err = errors.New("the reply is not about this job")
	}
	return reply, err
}
