package fleet

import (
	"sync"

	"github.com/tierwise/tierwise/internal/base/wire"
)

// passage is what is known of a way.
type passage int

const (
	untried passage = iota
	passable
	shut
)

// passages remembers which ways work. A way joins two connections and not two sites, since one that
// has been away may come back on another network.
type passages struct {
	mu    sync.Mutex
	known map[way]passage
}

func (p *passages) state(w way) passage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[w]
}

func (p *passages) worked(w way) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(w, passable)
}

// failed shuts a way, but gives one that has worked another chance. It reports whether that is news.
func (p *passages) failed(w way, kind wire.Kind) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.known[w]
	if before == passable {
		p.set(w, untried)
		return true
	}
	p.set(w, shut)
	if kind == wire.Blocked {
		// With no connection, nothing goes in the other direction either.
		w.upload = !w.upload
		p.set(w, shut)
	}
	return before != shut
}

func (p *passages) set(w way, now passage) {
	if p.known == nil {
		p.known = map[way]passage{}
	}
	p.known[w] = now
}
