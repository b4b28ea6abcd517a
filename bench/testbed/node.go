package testbed

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// node is a site that is up.
type node struct {
	Site
	*namespace
	index int
	dir   string
}

func (n *node) path(parts ...string) string { return filepath.Join(n.dir, filepath.Join(parts...)) }

// furnish makes the site's folders, with the emulator as its sh and its work.
func (n *node) furnish(emulator string) error {
	for _, name := range []string{"bin", "data", "home", "tmp"} {
		if err := os.MkdirAll(n.path(name), 0o700); err != nil {
			return err
		}
	}
	// The links are hard because the emulator finds its site by its own path.
	return cmp.Or(os.Link(emulator, n.path("bin", "sh")), os.Link(emulator, n.path("bin", "work")),
		writeLines(n.path("stretch"), fmt.Sprint(Stretch)), n.slow(1))
}

func (n *node) env() []string {
	return []string{"PATH=" + n.path("bin") + ":" + os.Getenv("PATH"), "HOME=" + n.path("home"), "TMPDIR=" + n.path("tmp")}
}

func (n *node) slow(times float64) error {
	// A task may read the speed at any moment, so it changes in one step.
	if err := writeLines(n.path("speed.new"), fmt.Sprint(n.Speed/times)); err != nil {
		return err
	}
	return os.Rename(n.path("speed.new"), n.path("speed"))
}

// Slow makes a site that many times slower than stated, for tasks under way too. 1 restores it.
func (t *Testbed) Slow(site string, times float64) error {
	at := slices.IndexFunc(t.nodes, func(n *node) bool { return n.Name == site })
	if at < 0 {
		return fmt.Errorf("the testbed has no site %q", site)
	}
	return t.nodes[at].slow(times)
}

// SpeedFile is where a site's true speed can be changed by hand.
func (t *Testbed) SpeedFile(site string) string { return t.path("sites", site, "speed") }
