package worker

import "golang.org/x/sys/unix"

// pendingCloses bounds the descriptors that wait to be closed.
var pendingCloses = make(chan struct{}, 8)

// removeEmpty removes folders in order, up to the first that is not empty.
//
// Freeing a folder's block can wait on the disk for as long as a short task runs, as on ext4
// mounted with discard. The block is freed when the last descriptor is closed, so each folder is
// held open while its name is removed, and is closed in the background.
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
	pendingCloses <- struct{}{}
	go func() {
		for _, fd := range held {
			_ = unix.Close(fd)
		}
		<-pendingCloses
	}()
	return err
}
