//go:build linux || darwin

package software

import "syscall"

func makePipe(path string) error { return syscall.Mkfifo(path, 0o600) }
