package vm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site/vm/spool"
	"github.com/tierwise/tierwise/internal/site/workdir"
	"github.com/tierwise/tierwise/internal/worker"
)

// forgetRequest is the body of a request to drop records.
type forgetRequest struct {
	Names []string `json:"names"`
}

// purgeReply is the answer to a purge.
type purgeReply struct {
	FreedBytes int64 `json:"freed_bytes"`
}

// checkName refuses a name that is not safe in a path or a URL.
func checkName(name string) error { return (&worker.Job{Name: name}).Validate() }

func withName(handle func(w http.ResponseWriter, r *http.Request, name string) error) http.Handler {
	return wire.Handler(func(w http.ResponseWriter, r *http.Request) error {
		name := r.PathValue("name")
		if err := checkName(name); err != nil {
			return wire.Refuse(err)
		}
		return handle(w, r, name)
	})
}

func (s *server) submit(w http.ResponseWriter, r *http.Request, name string) error {
	job, err := wire.Decode[worker.Job](r.Body)
	if err != nil {
		return wire.Refuse(err)
	}
	if err := job.Validate(); err != nil {
		return wire.Refuse(err)
	}
	if job.Name != name {
		return wire.Refuse(errors.New("the job's name differs from its route"))
	}
	wait, err := s.jobs.Submit(job)
	if err != nil {
		return err
	}
	return sendRecord(w, r, wait)
}

func (s *server) adopt(w http.ResponseWriter, r *http.Request, name string) error {
	return sendRecord(w, r, func(ctx context.Context) (worker.Result, error) { return s.jobs.Adopt(ctx, name) })
}

// sendRecord sends the header at once, to say that the request has arrived, and the record when there is
// one.
func sendRecord(w http.ResponseWriter, r *http.Request, wait Wait) error {
	w.Header().Set("Content-Type", "application/json")
	_ = http.NewResponseController(w).Flush()
	result, err := wait(r.Context())
	if r.Context().Err() != nil {
		// The end of this session is not the job's outcome.
		panic(http.ErrAbortHandler)
	}
	// If the caller has gone there is nobody to tell.
	_ = json.NewEncoder(w).Encode(spool.NewRecord(result, err))
	return nil
}

func (s *server) cancel(_ http.ResponseWriter, r *http.Request, name string) error {
	return s.jobs.Cancel(r.Context(), name)
}

func (s *server) log(w http.ResponseWriter, _ *http.Request, name string) error {
	log, err := s.jobs.Log(name)
	if errors.Is(err, fs.ErrNotExist) {
		return &wire.Error{Kind: wire.Absent, Message: "job " + name + " has no log"}
	}
	if err != nil {
		return err
	}
	defer log.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(w, log); err != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (s *server) forget(_ http.ResponseWriter, r *http.Request) error {
	request, err := wire.Decode[forgetRequest](r.Body)
	if err != nil {
		return wire.Refuse(err)
	}
	for _, name := range request.Names {
		if err := checkName(name); err != nil {
			return wire.Refuse(err)
		}
		if err := s.jobs.Forget(name); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) purge(w http.ResponseWriter, r *http.Request) error {
	if err := s.jobs.Vacate(r.Context()); err != nil {
		return err
	}
	freed, err := workdir.Remove(s.dir)
	if err != nil {
		return err
	}
	wire.Reply(w, purgeReply{FreedBytes: freed})
	return nil
}
