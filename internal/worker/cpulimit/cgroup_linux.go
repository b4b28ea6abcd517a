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

// claimCgroup prepares this process's cgroup to hold the tasks' cgroups. It returns nil if that cgroup is
// not ours to change. root is the folder that holds proc and sys.
func claimCgroup(root string) *cgroups {
	self := strconv.Itoa(os.Getpid())
	dir := ownCgroup(root)
	if dir == "" || !delegated(dir) {
		return nil
	}
	hasCPUController := slices.Contains(readFields(dir, "cgroup.controllers"), "cpu")
	holdsOnlyUs := slices.Equal(readFields(dir, "cgroup.procs"), []string{self})
	if !hasCPUController || !holdsOnlyUs {
		return nil
	}
	c := &cgroups{dir: dir}
	leaf := filepath.Join(dir, workerGroup)
	if err := os.Mkdir(leaf, 0o755); err != nil {
		return nil
	}
	if err := writeControl(leaf, "cgroup.procs", self); err != nil {
		c.close()
		return nil
	}
	if err := writeControl(dir, "cgroup.subtree_control", "+cpu"); err != nil {
		c.close()
		return nil
	}
	return c
}

func ownCgroup(root string) string {
	text, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(text)) {
		// A path that starts with ".." lies outside our cgroup namespace.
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
		if err := os.Mkdir(group, 0o755); err == nil {
			setLimits(group, t.cores)
		}
		// A child starts in its parent's group, but one that started during the move was left behind.
		within := readFields(group, "cgroup.procs")
		for _, pid := range processes[t.session] {
			if id := strconv.Itoa(pid); !slices.Contains(within, id) {
				_ = writeControl(group, "cgroup.procs", id)
			}
		}
	}
}

// setLimits gives a group its weight and its cap, within the ranges that the kernel takes.
func setLimits(group string, cores float64) {
	const weightOfCore, period = 100, 100_000
	_ = writeControl(group, "cpu.weight", fmt.Sprintf("%.0f", min(max(cores*weightOfCore, 1), 10_000)))
	if Capped(cores) {
		_ = writeControl(group, "cpu.max", fmt.Sprintf("%.0f %d", max(cores*period, 1000), period))
	}
}

func (c *cgroups) forget(t *task) {
	c.ended = append(c.ended, c.groupOf(t))
	c.removeEnded()
}

func (c *cgroups) removeEnded() {
	c.ended = slices.DeleteFunc(c.ended, func(group string) bool {
		err := unix.Rmdir(group)
		return !errors.Is(err, unix.EBUSY)
	})
}

func (c *cgroups) close() {
	c.removeEnded()
	leaf := filepath.Join(c.dir, workerGroup)
	_ = writeControl(c.dir, "cgroup.subtree_control", "-cpu")
	for _, id := range readFields(leaf, "cgroup.procs") {
		_ = writeControl(c.dir, "cgroup.procs", id)
	}
	_ = unix.Rmdir(leaf)
}

func readFields(group, file string) []string {
	text, _ := os.ReadFile(filepath.Join(group, file))
	return strings.Fields(string(text))
}

func writeControl(group, file, value string) error {
	return os.WriteFile(filepath.Join(group, file), []byte(value), 0o644)
}
