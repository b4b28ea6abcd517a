package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// place is a user's file or folder whose content was once known.
type place struct {
	path string

	mu   sync.Mutex
	last Observation
}

func openContent(path string, seen Observation) (io.ReadCloser, error) {
	if !seen.Mode.IsDir() {
		return os.Open(path)
	}
	r, w := io.Pipe()
	go func() {
		if err := archive.Pack(w, path, seen.Links); err != nil {
			w.CloseWithError(fmt.Errorf("reading the folder %s: %w", path, err))
		}
		w.Close()
	}()
	return r, nil
}

func (p *place) identify(ctx context.Context) (Observation, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, err := identify(ctx, p.path, p.last, p.last.Links)
	if err == nil {
		p.last = now
	}
	return now, err
}

// distrust has the place hashed again, whatever it looks like.
func (p *place) distrust() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last.Stamp = ""
}
