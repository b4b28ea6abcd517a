package fleet

import "sync"

// callCount counts the calls on a connection. Unlike a sync.WaitGroup, it may gain one while it is waited for.
type callCount struct {
	mu    sync.Mutex
	count int
	gone  chan struct{}
}

func (n *callCount) add() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.count++
	if n.count == 1 {
		n.gone = make(chan struct{})
	}
}

// done ends a call.
func (n *callCount) done() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.count--
	if n.count == 0 {
		close(n.gone)
		n.gone = nil
	}
}

// busy returns a channel that closes when no call is left, or nil if there is none now.
func (n *callCount) busy() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.gone
}
