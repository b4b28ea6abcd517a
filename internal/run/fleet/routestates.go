package fleet

import (
	"sync"

	"github.com/tierwise/tierwise/internal/base/wire"
)

// routeState is what is known of a route.
type routeState int

const (
	untried routeState = iota
	working
	blocked
)

// routeStates remembers which routes work. A route joins two connections and not two sites, since one that
// has been away may come back on another network.
type routeStates struct {
	mu    sync.Mutex
	known map[route]routeState
}

func (p *routeStates) state(r route) routeState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[r]
}

func (p *routeStates) worked(r route) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(r, working)
}

// failed marks a route as blocked, but gives one that has worked another chance. It reports whether
// that is news.
func (p *routeStates) failed(r route, kind wire.Kind) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.known[r]
	if before == working {
		p.set(r, untried)
		return true
	}
	p.set(r, blocked)
	if kind == wire.Blocked {
		// With no connection, nothing goes in the other direction either.
		r.upload = !r.upload
		p.set(r, blocked)
	}
	return before != blocked
}

func (p *routeStates) set(r route, now routeState) {
	if p.known == nil {
		p.known = map[route]routeState{}
	}
	p.known[r] = now
}
