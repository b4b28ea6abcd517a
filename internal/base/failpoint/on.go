//go:build failpoints

package failpoint

import (
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

// A fuse blows at the count that its variable gives. Child processes do not inherit it.
type fuse struct {
	at     int64
	passed atomic.Int64
}

func newFuse(variable string) *fuse {
	at, _ := strconv.ParseInt(os.Getenv(variable), 10, 64)
	_ = os.Unsetenv(variable)
	return &fuse{at: at}
}

func (f *fuse) blows(name string) bool {
	if f.passed.Add(1) != f.at {
		return false
	}
	fmt.Fprintf(os.Stderr, "failpoint: %s\n", name)
	return true
}

var steps, writes = newFuse("TIERWISE_CRASH_AT"), newFuse("TIERWISE_FAIL_WRITE")

// Step kills the process outright at the step that TIERWISE_CRASH_AT counts to.
func Step(name string) {
	if steps.blows(name) {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
}

// Write reports a full disk at the write that TIERWISE_FAIL_WRITE counts to.
func Write(name string) error {
	if writes.blows(name) {
		return &os.PathError{Op: "write", Path: name, Err: syscall.ENOSPC}
	}
	return nil
}
