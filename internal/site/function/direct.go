package function

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// directCarrier reaches a function that hears when a call is dropped, and gets every request itself.
type directCarrier struct {
	*httpCarrier
	stopPatience time.Duration
}

// Carry drops the call when ctx ends, upon which the function stops the job, and then asks whether it has.
func (c *directCarrier) Carry(ctx context.Context, call *Call) (Record, error) {
	record, err := c.httpCarrier.Carry(ctx, call)
	_, mayRun := errors.AsType[*Doubt](err)
	if !mayRun || ctx.Err() == nil {
		return record, err
	}
	return Record{}, cmp.Or(c.confirmStop(ctx, call.Job.Name), context.Cause(ctx))
}

// confirmStop returns nil once the function has said that a job has ended. It works although ctx
// has ended. It asks several times, as a request may overtake its call.
func (c *directCarrier) confirmStop(ctx context.Context, name string) error {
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
			cause = errors.New("it does not know the job")
		}
		_ = pause.For(ctx, pauses.NextBackOff()) // the loop ends with ctx
	}
	return unconfirmedStop(cause)
}

func unconfirmedStop(cause error) error {
	return failure.As(failure.Unstopped, fmt.Errorf("the function did not confirm that the job has stopped: %w", cause))
}

func (c *directCarrier) askToStop(ctx context.Context, name string) (StopReply, error) {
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
