package fleet

import "sync"

// users counts the calls on a member. Unlike a sync.WaitGroup, it may gain one while it is waited for.
type users struct {
	mu    sync.Mutex
	count int
	gone  chan struct{}
}

func (u *users) add() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count++
	if u.count == 1 {
		u.gone = make(chan struct{})
	}
}

// Done ends a call.
func (u *users) Done() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count--
	if u.count == 0 {
		close(u.gone)
		u.gone = nil
	}
}

// busy returns a channel that closes when no call is left, or nil if there is none now.
func (u *users) busy() <-chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.gone
}
