//go:build !linux

package overlay

import "github.com/tierwise/tierwise/internal/worker/proc"

// Possible is false, as only Linux has overlays.
func Possible() bool { return false }

func throughHelper(c proc.Command, _ string) proc.Command { return c }

func isOpaque(string) bool { return false }
