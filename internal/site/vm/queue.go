package vm

import (
	"context"
	"net/http"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site"
)

// QueuingJobs are Jobs that may have to wait before they begin.
type QueuingJobs interface {
	Jobs
	Queue() site.Queue
}

func mountQueue(mux *http.ServeMux, jobs Jobs) {
	if queuing, ok := jobs.(QueuingJobs); ok {
		mux.HandleFunc("GET /v1/queue", func(w http.ResponseWriter, _ *http.Request) { wire.Reply(w, queuing.Queue()) })
	}
}

// Queue asks a worker with QueuingJobs which of them have begun.
func (s *Site) Queue(ctx context.Context) (site.Queue, error) {
	req, err := wire.NewRequest(ctx, http.MethodGet, origin+"/v1/queue", nil)
	if err != nil {
		return site.Queue{}, err
	}
	return wire.Ask[site.Queue](s.session, req)
}
