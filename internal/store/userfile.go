package store

import (
	"context"
	"sync"
)

// userFile is one of the user's files or folders, with what it held when it was last observed.
type userFile struct {
	path string

	mu   sync.Mutex
	last Observation
}

func (u *userFile) identify(ctx context.Context) (Observation, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	now, err := identify(ctx, u.path, u.last, u.last.Links)
	if err == nil {
		u.last = now
	}
	return now, err
}

// clearStamp makes the next identify hash the content, even if the metadata is unchanged.
func (u *userFile) clearStamp() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.last.Stamp = ""
}
