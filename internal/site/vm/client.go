package vm

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site/vm/spool"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

const origin = "http://worker"

var noResult = worker.Result{Exit: -1}

// Site is one session to a worker. It is a site.Durable and a site.Keeper. Once the session has
// ended every call fails, and opening another is the caller's job.
type Site struct {
	child   *proc.Child
	session *wire.Session
}

// Attach opens a session over a child that has printed the Greeting, and takes charge of the child.
// The session ends if nothing is heard for as long as silence.
func Attach(ctx context.Context, child *proc.Child, silence time.Duration) (*Site, error) {
	s := &Site{child: child}
	err := child.Handshake(ctx, func() (err error) {
		s.session, err = wire.DialSession(ctx, child, silence)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Ended reports whether the session is over.
func (s *Site) Ended() bool { return s.session.Ended() }

// Run implements site.Site.
func (s *Site) Run(ctx context.Context, job worker.Job) (worker.Result, error) {
	if err := job.Validate(); err != nil {
		return noResult, err
	}
	req, err := wire.Request(ctx, http.MethodPut, origin+"/v1/jobs/"+job.Name, job)
	if err != nil {
		return noResult, err
	}
	result, err := s.await(req, "submitted a job")
	if err != nil {
		return noResult, err
	}
	if err := result.ValidateFor(&job); err != nil {
		return noResult, err
	}
	return result, nil
}

// Adopt implements site.Durable. Only the caller knows how many outputs are due.
func (s *Site) Adopt(ctx context.Context, name string) (worker.Result, error) {
	req, err := jobRequest(ctx, http.MethodGet, name, "")
	if err != nil {
		return noResult, err
	}
	result, err := s.await(req, "asked after a job")
	if err != nil {
		return noResult, err
	}
	if err := result.ValidateFor(&worker.Job{Outputs: make([]string, len(result.Outputs))}); err != nil {
		return noResult, err
	}
	return result, nil
}

func (s *Site) await(req *http.Request, step string) (worker.Result, error) {
	body, err := wire.Open(s.session, req)
	if err != nil {
		return noResult, err
	}
	defer body.Close()
	failpoint.Step(step)
	record, err := wire.Decode[spool.Record](body)
	if err != nil {
		return noResult, fmt.Errorf("waiting for the job's record: %w", err)
	}
	return record.Outcome()
}

// Cancel implements site.Durable.
func (s *Site) Cancel(ctx context.Context, name string) error {
	req, err := jobRequest(ctx, http.MethodDelete, name, "")
	if err != nil {
		return err
	}
	return wire.Do(s.session, req)
}

// Forget implements site.Durable.
func (s *Site) Forget(ctx context.Context, names []string) error {
	req, err := wire.Request(ctx, http.MethodPost, origin+"/v1/forget", forgetRequest{names})
	if err != nil {
		return err
	}
	return wire.Do(s.session, req)
}

// Log implements site.Keeper.
func (s *Site) Log(ctx context.Context, name string) (io.ReadCloser, error) {
	req, err := jobRequest(ctx, http.MethodGet, name, "/log")
	if err != nil {
		return nil, err
	}
	return wire.Open(s.session, req)
}

// Purge implements site.Keeper.
func (s *Site) Purge(ctx context.Context) (int64, error) {
	req, err := wire.NewRequest(ctx, http.MethodPost, origin+"/v1/purge", nil)
	if err != nil {
		return 0, err
	}
	answer, err := wire.Ask[purgeReply](s.session, req)
	return answer.FreedBytes, err
}

func jobRequest(ctx context.Context, method, name, part string) (*http.Request, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	return wire.NewRequest(ctx, method, origin+"/v1/jobs/"+name+part, nil)
}

// Folder is all that can be asked of a worker's store.
type Folder interface {
	store.Store
	store.Collector
	store.Borrower
}

// Files implements site.Site.
func (s *Site) Files() store.Store { return s.Folder() }

// Folder is the store that Files returns.
func (s *Site) Folder() Folder {
	blobs := httpstore.Blobs{Via: s.session, URL: func(_, target string) string { return origin + target }}
	return remoteFolder{httpstore.Owned{Blobs: blobs}}
}

// UserFiles is the user's own files on the worker's machine. Files serves them.
func (s *Site) UserFiles() store.Disk { return remoteDisk{s.session} }

// Close implements site.Site. It waits for the worker to end, unless that is out of reach.
func (s *Site) Close() error {
	outOfReach := s.session.Ended() || s.session.Quiet()
	s.session.Close()
	if outOfReach {
		s.child.Drop()
		return nil
	}
	// A link that fails at this point has cost the run nothing, and the worker ends by itself.
	_ = s.child.Close()
	return nil
}
