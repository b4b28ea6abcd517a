package testenv

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// SmallDisk runs a top-level test again in a namespace of its own, where it can mount a disk of 1 MiB.
// There it returns the disk's folder. In the first run it returns false, and the test must then end.
func SmallDisk(t *testing.T) (dir string, mounted bool) {
	t.Helper()
	const variable = "SMALL_TEST_DISK"
	dir = os.Getenv(variable)
	if dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
			t.Skip(err)
		}
		return dir, true
	}
	again := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v")
	again.Env = append(os.Environ(), variable+"="+t.TempDir())
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if again.ProcessState == nil || strings.Contains(string(output), "--- SKIP") {
		t.Skipf("no disk can be mounted here: %v %s", err, output)
	}
	if err != nil {
		t.Errorf("%s", output)
	}
	return "", false
}
