//go:build failpoints

package failpoint

import (
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

// trigger fires when it has counted to the number in an environment variable. The variable is unset when it
// is read, so that child processes do not inherit it.
type trigger struct {
	at      int64
	counted atomic.Int64
}

func newTrigger(variable string) *trigger {
	at, _ := strconv.ParseInt(os.Getenv(variable), 10, 64)
	_ = os.Unsetenv(variable)
	return &trigger{at: at}
}

// count counts one event, and reports whether the trigger fires at it.
func (t *trigger) count(name string) bool {
	if t.counted.Add(1) != t.at {
		return false
	}
	fmt.Fprintf(os.Stderr, "failpoint: %s\n", name)
	return true
}

var (
	steps  = newTrigger("TIERWISE_CRASH_AT")
	writes = newTrigger("TIERWISE_FAIL_WRITE")
)

// Step kills the process outright at the step that TIERWISE_CRASH_AT counts to.
func Step(name string) {
	fired := steps.count(name)
	if fired {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
}

// Write reports a full disk at the write that TIERWISE_FAIL_WRITE counts to.
func Write(name string) error {
	fired := writes.count(name)
	if fired {
		return &os.PathError{Op: "write", Path: name, Err: syscall.ENOSPC}
	}
	return nil
}
