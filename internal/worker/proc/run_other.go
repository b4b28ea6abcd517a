//go:build !linux && !darwin

package proc

import (
	"context"
	"fmt"
	"runtime"
)

// Run cannot run a task on this system.
func (g *Guard) Run(context.Context, Command) (Outcome, error) {
	return Outcome{Exit: -1}, fmt.Errorf("tasks cannot run on %s; use Linux, macOS or WSL", runtime.GOOS)
}

// Guard has nothing to watch over on this system.
type Guard struct{}

// Close does nothing.
func (g *Guard) Close() error { return nil }
