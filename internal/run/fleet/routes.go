package fleet

import (
	"context"
	"slices"

	"github.com/tierwise/tierwise/internal/site/vm/peer"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
	"github.com/tierwise/tierwise/platform"
)

// route is a means by which two sites exchange a blob themselves: one of them connects to the other.
type route struct {
	caller, callee *connection
	// upload means that the blob goes from the caller.
	upload bool
}

// routes lists those worth trying, best first.
func routes(p *platform.Platform, ref store.Ref, source, target *connection) []route {
	pull := route{caller: target, callee: source}
	push := route{caller: source, callee: target, upload: true}
	return slices.DeleteFunc([]route{pull, push}, func(r route) bool {
		caller := r.caller.spec
		callee := r.callee.spec
		switch {
		case !caller.MovesFiles(), !callee.KeepsFiles():
			return true
		case callee.Reach.Local:
			// It listens on loopback alone.
			return !caller.Reach.Local
		case callee.IsStore():
			return r.upload && ref.Size > httpstore.LargestS3Put
		}
		return !peers(p, caller, callee)
	})
}

// peers reports whether the platform lets two VMs exchange files.
func peers(p *platform.Platform, a, b *platform.Site) bool {
	return a.Direct && b.Direct || p.Link(a.Name, b.Name) != nil
}

func (r route) carry(ctx context.Context, ref store.Ref) error {
	address := r.callee.spec.Address
	if r.callee.spec.Reach.Local {
		address = peer.Loopback
	}
	switch toStore := r.callee.spec.IsStore(); {
	case toStore && r.upload:
		return r.caller.vm.Push(ctx, ref, r.callee.shared)
	case toStore:
		return r.caller.vm.Pull(ctx, ref, r.callee.shared)
	case r.upload:
		return r.caller.vm.PushToPeer(ctx, ref, r.callee.vm, address)
	}
	return r.caller.vm.PullFromPeer(ctx, ref, r.callee.vm, address)
}
