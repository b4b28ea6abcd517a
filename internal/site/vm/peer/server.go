package peer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
)

// idleLimit is how long a caller may hold a connection without a request.
const idleLimit = 30 * time.Second

// Server gives other workers access to single blobs. It listens only while some grant stands.
type Server struct {
	blobs http.Handler

	mu sync.Mutex
	// grants are kept by hash, so that the time taken to look one up gives nothing away.
	grants map[[sha256.Size]byte]grant
	// open is nil while there are no grants.
	open *listening
}

// listening is one period of listening, with a key of its own.
type listening struct {
	addresses   []string
	fingerprint string
	listeners   []net.Listener
	end         context.CancelFunc
}

type grant struct {
	ref    store.Ref
	access Access
}

// NewServer returns a server, not yet listening, that guards the routes of httpstore.MountBlobs.
func NewServer(blobs http.Handler) *Server {
	return &Server{blobs: blobs, grants: map[[sha256.Size]byte]grant{}}
}

// Grant allows access to one blob until revoke is called. address, in the form of SplitAddress, is
// where peers reach this machine; it is heeded when the server begins to listen.
func (s *Server) Grant(address string, ref store.Ref, access Access) (_ Pass, revoke func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open, err = s.openAt(address)
		if err != nil {
			return Pass{}, nil, err
		}
	}
	pass := Pass{Addresses: s.open.addresses, Fingerprint: s.open.fingerprint, Grant: rand.Text()}
	key := sha256.Sum256([]byte(pass.Grant))
	s.grants[key] = grant{ref, access}
	return pass, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.grants, key)
		if len(s.grants) == 0 {
			// The port is free at once, as the next grant may want the same.
			closeAll(s.open.listeners)
			s.open.end()
			s.open = nil
		}
	}), nil
}

func (s *Server) openAt(address string) (*listening, error) {
	identity, fingerprint, err := newIdentity()
	if err != nil {
		return nil, err
	}
	listeners, guesses, err := listen(address)
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(context.Background())
	for _, l := range listeners {
		web := &http.Server{
			Protocols: protocols(), HTTP2: limits(), MaxHeaderBytes: 8 << 10,
			ReadHeaderTimeout: idleLimit, IdleTimeout: idleLimit,
			// Callers try every address, and hang up on all but one.
			ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		}
		// If this server fails, its callers report that.
		go func() { _ = wire.ServeWith(ctx, web, tls.NewListener(l, identity), wire.Handler(s.admit)) }()
	}
	return &listening{addresses: guesses, fingerprint: fingerprint, listeners: listeners, end: end}, nil
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request) error {
	key := sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
	s.mu.Lock()
	g, known := s.grants[key]
	s.mu.Unlock()
	if !known || !g.allows(r) {
		return &wire.Error{Kind: wire.Denied, Message: "the request has no grant"}
	}
	s.blobs.ServeHTTP(w, r)
	return nil
}

func (g grant) allows(r *http.Request) bool {
	if r.URL.Query().Get("size") != strconv.FormatInt(g.ref.Size, 10) {
		return false
	}
	switch blob := "/v1/blobs/" + string(g.ref.Hash); r.Method + " " + r.URL.EscapedPath() {
	case "GET " + blob:
		return g.access == Read
	case "HEAD " + blob, "PUT " + blob, "GET " + blob + "/partial", "PUT " + blob + "/partial":
		return g.access == Write
	}
	return false
}
