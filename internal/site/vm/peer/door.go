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

// Door lets other workers at single blobs. It listens only while some grant stands.
type Door struct {
	blobs http.Handler

	mu sync.Mutex
	// grants are kept by hash, so that the time taken to look one up gives nothing away.
	grants map[[sha256.Size]byte]grant
	// open is nil while there are no grants.
	open *opening
}

// opening is one spell of listening, with a key of its own.
type opening struct {
	addresses   []string
	fingerprint string
	listeners   []net.Listener
	end         context.CancelFunc
}

type grant struct {
	ref    store.Ref
	access Access
}

// NewDoor returns a shut door before the routes of httpstore.MountBlobs.
func NewDoor(blobs http.Handler) *Door {
	return &Door{blobs: blobs, grants: map[[sha256.Size]byte]grant{}}
}

// Grant allows access to one blob until revoke is called. address, in the form of SplitAddress, is
// where peers reach this machine; it is heeded when the door opens.
func (d *Door) Grant(address string, ref store.Ref, access Access) (_ Pass, revoke func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == nil {
		d.open, err = d.openAt(address)
		if err != nil {
			return Pass{}, nil, err
		}
	}
	pass := Pass{Addresses: d.open.addresses, Fingerprint: d.open.fingerprint, Grant: rand.Text()}
	key := sha256.Sum256([]byte(pass.Grant))
	d.grants[key] = grant{ref, access}
	return pass, sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.grants, key)
		if len(d.grants) == 0 {
			// The port is free at once, as the next opening may want the same.
			closeAll(d.open.listeners)
			d.open.end()
			d.open = nil
		}
	}), nil
}

func (d *Door) openAt(address string) (*opening, error) {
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
		server := &http.Server{
			Protocols: protocols(), HTTP2: limits(), MaxHeaderBytes: 8 << 10,
			ReadHeaderTimeout: idleLimit, IdleTimeout: idleLimit,
			// Callers try every address, and hang up on all but one.
			ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		}
		// If this server fails, its callers report that.
		go func() { _ = wire.ServeWith(ctx, server, tls.NewListener(l, identity), wire.Handler(d.admit)) }()
	}
	return &opening{addresses: guesses, fingerprint: fingerprint, listeners: listeners, end: end}, nil
}

func (d *Door) admit(w http.ResponseWriter, r *http.Request) error {
	key := sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
	d.mu.Lock()
	g, known := d.grants[key]
	d.mu.Unlock()
	if !known || !g.allows(r) {
		return &wire.Error{Kind: wire.Denied, Message: "the request has no grant"}
	}
	d.blobs.ServeHTTP(w, r)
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
