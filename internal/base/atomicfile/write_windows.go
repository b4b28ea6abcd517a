package atomicfile

import (
	"cmp"
	"io/fs"
	"os"
)

// Write writes in place, since Windows has no rename that is sure to be atomic. Only plans and
// reports are written there.
func Write(path string, perm fs.FileMode, write func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
