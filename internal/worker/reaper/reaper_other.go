//go:build !linux

// Package reaper reaps orphaned processes when this program is a container's first process, which
// happens only on Linux.
package reaper

import (
	"context"
	"errors"
)

// Needed reports whether orphans become this process's children.
func Needed() bool { return false }

// Run is never needed here.
func Run(context.Context) (status int, err error) { return 0, errors.ErrUnsupported }
