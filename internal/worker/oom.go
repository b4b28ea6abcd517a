package worker

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// oomCounter reads how many processes the kernel has killed for want of memory: in our cgroup if
// that can be read, else on the whole machine. Where there is no such count it stays at 0.
type oomCounter struct {
	// root holds proc and sys.
	root string

	mu    sync.Mutex
	count int64
	read  time.Time
}

// recent returns a count that may be a second old, which spares short tasks the cost of reading it.
func (c *oomCounter) recent() int64 { return c.noOlderThan(time.Second) }

func (c *oomCounter) now() int64 { return c.noOlderThan(0) }

func (c *oomCounter) noOlderThan(age time.Duration) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < age {
		return c.count
	}
	c.read = time.Now()
	for _, source := range c.sources() {
		for line := range strings.Lines(c.text(source)) {
			if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
				c.count, _ = strconv.ParseInt(strings.TrimSpace(count), 10, 64)
				return c.count
			}
		}
	}
	return c.count
}

func (c *oomCounter) sources() (paths []string) {
	for line := range strings.Lines(c.text("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		switch controllers, group, _ := strings.Cut(line, ":"); controllers {
		case "":
			paths = append(paths, "sys/fs/cgroup"+group+"/memory.events")
		case "memory":
			paths = append(paths, "sys/fs/cgroup/memory"+group+"/memory.oom_control")
		}
	}
	return append(paths, "proc/vmstat")
}

func (c *oomCounter) text(path string) string {
	text, _ := os.ReadFile(filepath.Join(c.root, path))
	return string(text)
}
