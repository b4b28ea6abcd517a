package worker

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitHangUp waits until nothing reads from a file any more. It returns false if that cannot be told.
func awaitHangUp(file *os.File) bool {
	for {
		watched := []unix.PollFd{{Fd: int32(file.Fd())}}
		_, err := unix.Poll(watched, -1)
		if !errors.Is(err, unix.EINTR) {
			return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		}
	}
}
