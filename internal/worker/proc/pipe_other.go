//go:build !linux

package proc

import "os"

// WidenPipe does nothing here, where a pipe's size cannot be set.
func WidenPipe(*os.File) {}
