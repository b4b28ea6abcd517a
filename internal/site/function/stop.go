package function

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
)

// confirmStop returns nil once the function has said that a job has ended. It works although ctx
// has ended. It asks several times, as each request may reach another instance.
func (c *httpCarrier) confirmStop(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.stopPatience)
	defer cancel()
	doubt := fmt.Errorf("no answer within %v", c.stopPatience)
	for pause := 20 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		fate, err := c.askToStop(ctx, name)
		switch {
		case err != nil:
			if ctx.Err() == nil {
				doubt = err
			}
		case fate.State == Ended:
			return nil
		case fate.State == Unstopped:
			return failure.As(failure.Unstopped, errors.New(fate.Cause))
		default:
			doubt = errors.New("the instance that answered does not know the job")
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return failure.As(failure.Unstopped, fmt.Errorf("the function did not confirm that the job has stopped: %w", doubt))
}

func (c *httpCarrier) askToStop(ctx context.Context, name string) (Fate, error) {
	req, err := wire.NewRequest(ctx, http.MethodDelete, c.endpoint.url.JoinPath(callRoute, name).String(), nil)
	if err != nil {
		return Fate{}, err
	}
	fate, err := wire.Ask[Fate](c.web, c.authorize(req))
	if err == nil && fate.Job != name {
		err = errors.New("the reply is not about this job")
	}
	return fate, err
}
