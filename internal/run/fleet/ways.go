package fleet

import (
	"context"
	"slices"

	"github.com/tierwise/tierwise/internal/site/vm/peer"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
	"github.com/tierwise/tierwise/platform"
)

// way is a means by which two sites exchange a blob themselves: one of them connects to the other.
type way struct {
	caller, callee *member
	// upload means that the blob goes from the caller.
	upload bool
}

// ways lists those worth trying, best first.
func ways(p *platform.Platform, ref store.Ref, source, target *member) []way {
	pull := way{caller: target, callee: source}
	push := way{caller: source, callee: target, upload: true}
	return slices.DeleteFunc([]way{pull, push}, func(w way) bool {
		caller := w.caller.spec
		callee := w.callee.spec
		switch {
		case caller.Kind != platform.VM, callee.Kind == platform.Function:
			return true
		case callee.Reach.Local:
			// It listens on loopback alone.
			return !caller.Reach.Local
		case callee.Kind == platform.Store:
			return w.upload && ref.Size > httpstore.LargestS3Put
		}
		return !peers(p, caller, callee)
	})
}

// peers reports whether the platform lets two VMs exchange files.
func peers(p *platform.Platform, a, b *platform.Site) bool {
	return a.Direct && b.Direct || p.Link(a.Name, b.Name) != nil
}

func (w way) carry(ctx context.Context, ref store.Ref) error {
	address := w.callee.spec.Address
	if w.callee.spec.Reach.Local {
		address = peer.Loopback
	}
	switch toStore := w.callee.spec.Kind == platform.Store; {
	case toStore && w.upload:
		return w.caller.vm.Push(ctx, ref, w.callee.shared)
	case toStore:
		return w.caller.vm.Pull(ctx, ref, w.callee.shared)
	case w.upload:
		return w.caller.vm.PushToPeer(ctx, ref, w.callee.vm, address)
	}
	return w.caller.vm.PullFromPeer(ctx, ref, w.callee.vm, address)
}
