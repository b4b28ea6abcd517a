package host

import "golang.org/x/sys/unix"

func memory() uint64 {
	bytes, _ := unix.SysctlUint64("hw.memsize") // 0 stands for unknown
	return bytes
}
