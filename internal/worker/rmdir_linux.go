package worker

import "golang.org/x/sys/unix"

// releasing bounds the descriptors that wait to be closed.
var releasing = make(chan struct{}, 8)

// removeEmpty removes folders in order, up to the first that is not empty.
//
// Freeing a folder's block can wait on the disk for as long as a short task runs, as on ext4
// mounted with discard. That happens when its last user lets go, so we hold each folder open while
// its name is removed, and let go in the background.
func removeEmpty(dirs ...string) (err error) {
	var held []int
	for _, dir := range dirs {
		if fd, err := unix.Open(dir, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			held = append(held, fd)
		}
		err = unix.Rmdir(dir)
		if err != nil {
			break
		}
	}
	releasing <- struct{}{}
	go func() {
		for _, fd := range held {
			_ = unix.Close(fd)
		}
		<-releasing
	}()
	return err
}
