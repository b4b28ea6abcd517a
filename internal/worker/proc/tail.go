package proc

import (
	"cmp"
	"strings"
	"sync"
)

const tailSize = 8 << 10

// tail is a writer that remembers only the end of what it is given.
type tail struct {
	// size is how much; 0 means tailSize.
	size int

	mu    sync.Mutex
	bytes []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := cmp.Or(t.size, tailSize)
	t.bytes = append(t.bytes, p[max(0, len(p)-size):]...)
	t.bytes = t.bytes[max(0, len(t.bytes)-size):]
	return len(p), nil
}

// String is valid UTF-8, so that it reads the same after a trip through JSON.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.bytes), "\uFFFD")
}
