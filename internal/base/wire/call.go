package wire

import (
	"context"
	"net/http"
)

// Answer is the handler of a route that takes JSON and answers with JSON.
func Answer[Q, A any](answer func(ctx context.Context, question Q) (A, error)) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		question, err := Decode[Q](r.Body)
		if err != nil {
			return Refuse(err)
		}
		body, err := answer(r.Context(), question)
		if err != nil {
			return err
		}
		Reply(w, body)
		return nil
	}
}

// Post calls a route that Answer serves.
func Post[A, Q any](ctx context.Context, via http.RoundTripper, address string, question Q) (answer A, err error) {
	req, err := Request(ctx, http.MethodPost, address, question)
	if err != nil {
		return answer, err
	}
	return Ask[A](via, req)
}
