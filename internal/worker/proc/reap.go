//go:build linux || darwin

package proc

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"
)

// reap waits for a child, and records its status and what it used.
func reap(pid int, into *Outcome) error {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	err := retryOnEINTR(func() error {
		_, err := syscall.Wait4(pid, &status, 0, &usage)
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for the task's shell: %w", err)
	}
	into.Exit = status.ExitStatus()
	if status.Signaled() {
		into.Signal = status.Signal()
		into.Exit = 128 + int(into.Signal)
	}
	into.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	// A child starts out in our memory, and Linux counts our peak as the child's. Only a figure
	// above ours, by more than the kernel's counters are off, is the task's own.
	var own syscall.Rusage
	const counterError = 4 << 20
	errOwn := syscall.Getrusage(syscall.RUSAGE_SELF, &own)
	if errOwn == nil && peakBytes(&usage) > peakBytes(&own)+counterError {
		into.PeakMemory = peakBytes(&usage)
	}
	return nil
}

func peakBytes(usage *syscall.Rusage) (bytes int64) {
	bytes = int64(usage.Maxrss) //nolint:unconvert // It has 32 bits on some systems.
	if runtime.GOOS == "linux" {
		bytes *= 1024
	}
	return bytes
}

func retryOnEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
