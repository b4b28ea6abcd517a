package vm

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site/vm/peer"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
)

// grantRequest asks a worker to let another at a blob.
type grantRequest struct {
	Address string      `json:"address"`
	Access  peer.Access `json:"access"`
}

// grant keeps its reply open, so that the grant ends with the hop, the session or the run,
// whichever goes first.
func (s *hops) grant(w http.ResponseWriter, r *http.Request, ref store.Ref) error {
	asked, err := wire.Decode[grantRequest](r.Body)
	if err != nil {
		return wire.Refuse(err)
	}
	pass, revoke, err := s.peers.Grant(asked.Address, ref, asked.Access)
	if err != nil {
		return routeError(wire.Blocked, "opening a port", err)
	}
	defer revoke()
	wire.Reply(w, pass)
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-s.life.Done():
	}
	return nil
}

func (s *hops) fetch(ctx context.Context, ref store.Ref, far store.Store) error {
	return store.Copy(ctx, ref, far, s.blobs)
}

func (s *hops) send(ctx context.Context, ref store.Ref, far store.Store) error {
	return store.Copy(ctx, ref, s.blobs, far)
}

func withPeer(doing string, carry func(ctx context.Context, ref store.Ref, far store.Store) error) http.Handler {
	return httpstore.WithRef(func(_ http.ResponseWriter, r *http.Request, ref store.Ref) error {
		pass, err := wire.Decode[peer.Pass](r.Body)
		if err != nil {
			return wire.Refuse(err)
		}
		conn, err := peer.Dial(r.Context(), pass)
		if err != nil {
			return routeError(wire.Blocked, "connecting", err)
		}
		defer conn.Close()
		err = carry(r.Context(), ref, conn.Blobs())
		switch {
		case err == nil:
			return nil
		case isEndFault(err):
			return fmt.Errorf("%s: %w", doing, err)
		}
		return routeError(wire.Broken, doing, err)
	})
}
