package cpulimit

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var self = strconv.Itoa(os.Getpid())

// fakeCgroupTree returns a root in which our cgroup is delegated to us, and that cgroup.
func fakeCgroupTree(t *testing.T) (root, dir string) {
	root = t.TempDir()
	dir = filepath.Join(root, "sys/fs/cgroup/run.scope")
	check(t, os.MkdirAll(dir, 0o700))
	check(t, os.MkdirAll(root+"/proc/self", 0o700))
	check(t, writeControl(root, "proc/self/cgroup", "1:name=systemd:/other\n0::/run.scope\n"))
	check(t, writeControl(dir, "cgroup.controllers", "cpuset cpu memory\n"))
	check(t, writeControl(dir, "cgroup.procs", self+"\n"))
	if err := unix.Setxattr(dir, "user.delegate", []byte("1"), 0); err != nil {
		t.Skipf("this test needs extended attributes: %v", err)
	}
	return root, dir
}

func TestOnlyACgroupThatIsPlainlyOursIsTouched(t *testing.T) {
	listedAs := func(line string) func(root, dir string) error {
		return func(root, _ string) error { return writeControl(root, "proc/self/cgroup", line) }
	}
	for name, change := range map[string]func(root, dir string) error{
		"not delegated":  func(_, dir string) error { return unix.Removexattr(dir, "user.delegate") },
		"no CPU control": func(_, dir string) error { return writeControl(dir, "cgroup.controllers", "cpuset memory") },
		"shared":         func(_, dir string) error { return writeControl(dir, "cgroup.procs", "1\n"+self) },
		"version 1":      listedAs("1:cpu:/run.scope\n"),
		"out of sight":   listedAs("0::/../cgroup/run.scope\n"),
	} {
		root, dir := fakeCgroupTree(t)
		check(t, change(root, dir))
		claimed := claimCgroup(root)
		if entries, _ := os.ReadDir(dir); claimed != nil || len(entries) != 2 {
			t.Errorf("%s: got %v, and it holds %v", name, claimed, entries)
		}
	}
}

func TestTasksGetWeightsAndFractionsACap(t *testing.T) {
	root, dir := fakeCgroupTree(t)
	c := claimCgroup(root)
	if c == nil {
		t.Fatal("the cgroup was not claimed")
	}
	expect := func(group, file, want string) {
		t.Helper()
		if got := strings.Join(readFields(group, file), " "); got != want {
			t.Errorf("%s/%s is %q, want %q", filepath.Base(group), file, got, want)
		}
	}
	expect(filepath.Join(dir, workerGroup), "cgroup.procs", self)
	expect(dir, "cgroup.subtree_control", "+cpu")
	for _, want := range []struct {
		cores       float64
		weight, max string
	}{{0.5, "50", "50000 100000"}, {2, "200", ""}, {0.001, "1", "1000 100000"}, {128, "10000", ""}} {
		session, _ := begin(t, "exec sleep 1000", func(int) func() { return func() {} })
		one := &task{session: session, cores: want.cores}
		c.enforce([]*task{one})
		group := c.groupOf(one)
		expect(group, "cpu.weight", want.weight)
		expect(group, "cpu.max", want.max)
		expect(group, "cgroup.procs", strconv.Itoa(session))
		// A real group's files do not keep it from being removed.
		for _, file := range []string{"cpu.weight", "cpu.max", "cgroup.procs"} {
			_ = os.Remove(filepath.Join(group, file))
		}
		c.forget(one)
		if _, err := os.Stat(group); err == nil {
			t.Errorf("%s is left", group)
		}
	}
	check(t, writeControl(dir, "cgroup.procs", ""))
	c.close()
	expect(dir, "cgroup.subtree_control", "-cpu")
	expect(dir, "cgroup.procs", self)
}
