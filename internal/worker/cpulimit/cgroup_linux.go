package cpulimit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// workerGroup is where this process goes, as a cgroup that shares out CPU may hold none itself.
const workerGroup = "tierwise-worker"

// cgroups gives each task a cgroup of version 2 below the one that was delegated to us.
type cgroups struct {
	dir string
	// ended are the groups of ended tasks, which cannot be removed while a process lingers.
	ended []string
}

// claimCgroup returns nil unless our cgroup is plainly ours: marked as delegated, with the CPU
// controller on offer, and holding no other process. root holds proc and sys.
func claimCgroup(root string) *cgroups {
	self := strconv.Itoa(os.Getpid())
	dir := ownCgroup(root)
	if dir == "" || !delegated(dir) || !slices.Contains(words(dir, "cgroup.controllers"), "cpu") ||
		!slices.Equal(words(dir, "cgroup.procs"), []string{self}) {
		return nil
	}
	c := &cgroups{dir: dir}
	leaf := filepath.Join(dir, workerGroup)
	if os.Mkdir(leaf, 0o755) != nil {
		return nil
	}
	if set(leaf, "cgroup.procs", self) != nil || set(dir, "cgroup.subtree_control", "+cpu") != nil {
		c.close()
		return nil
	}
	return c
}

func ownCgroup(root string) string {
	text, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(text)) {
		// A path that climbs lies outside our cgroup namespace.
		if path, ok := strings.CutPrefix(strings.TrimSpace(line), "0::/"); ok && filepath.IsLocal(path) {
			return filepath.Join(root, "sys/fs/cgroup", path)
		}
	}
	return ""
}

// delegated looks for the mark that systemd puts on a unit with Delegate=yes. That a cgroup can be
// written to says nothing, least of all to root.
func delegated(dir string) bool {
	return slices.ContainsFunc([]string{"user.delegate", "trusted.delegate"}, func(mark string) bool {
		var value [1]byte
		n, err := unix.Getxattr(dir, mark, value[:])
		return err == nil && n == 1 && value[0] == '1'
	})
}

func (c *cgroups) groupOf(t *task) string {
	return filepath.Join(c.dir, "tierwise-task-"+strconv.Itoa(t.session))
}

func (c *cgroups) enforce(tasks []*task) {
	processes := processesOf(tasks)
	for _, t := range tasks {
		group := c.groupOf(t)
		if os.Mkdir(group, 0o755) == nil {
			limit(group, t.cores)
		}
		// Children are born into the group, but for those born while their parent was being moved.
		within := words(group, "cgroup.procs")
		for _, pid := range processes[t.session] {
			if id := strconv.Itoa(pid); !slices.Contains(within, id) {
				_ = set(group, "cgroup.procs", id)
			}
		}
	}
}

// limit keeps within the ranges that the kernel takes.
func limit(group string, cores float64) {
	const weightOfCore, period = 100, 100_000
	_ = set(group, "cpu.weight", fmt.Sprintf("%.0f", min(max(cores*weightOfCore, 1), 10_000)))
	if Capped(cores) {
		_ = set(group, "cpu.max", fmt.Sprintf("%.0f %d", max(cores*period, 1000), period))
	}
}

func (c *cgroups) forget(t *task) {
	c.ended = append(c.ended, c.groupOf(t))
	c.removeEnded()
}

func (c *cgroups) removeEnded() {
	c.ended = slices.DeleteFunc(c.ended, func(group string) bool { return !errors.Is(unix.Rmdir(group), unix.EBUSY) })
}

func (c *cgroups) close() {
	c.removeEnded()
	leaf := filepath.Join(c.dir, workerGroup)
	_ = set(c.dir, "cgroup.subtree_control", "-cpu")
	for _, id := range words(leaf, "cgroup.procs") {
		_ = set(c.dir, "cgroup.procs", id)
	}
	_ = unix.Rmdir(leaf)
}

func words(group, file string) []string {
	text, _ := os.ReadFile(filepath.Join(group, file))
	return strings.Fields(string(text))
}

func set(group, file, value string) error {
	return os.WriteFile(filepath.Join(group, file), []byte(value), 0o644)
}
