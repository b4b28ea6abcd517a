package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// widePipeSize holds several frames of a session, so that its two ends need not take turns for each. It is no
// larger because all of a user's pipes share a limit, past which new ones are tiny.
const widePipeSize = 256 << 10

// WidenPipe lets a pipe hold more. It does nothing to another kind of file, or if the system refuses.
func WidenPipe(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipeSize) })
	}
}
