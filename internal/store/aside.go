package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/workflow"
)

// SetAside moves a file, a folder or a link out of the way, and returns its new path.
func SetAside(path string) (to string, err error) {
	to, err = AsidePath(path)
	if err != nil {
		return "", cannotMove(path, err)
	}
	if err := os.Rename(path, to); err != nil {
		return "", cannotMove(path, err)
	}
	failpoint.Step("set a file aside")
	return to, nil
}

// AsidePath returns a free name under which to keep what is now at path, and makes its folder.
func AsidePath(path string) (string, error) {
	dated := filepath.Join(filepath.Dir(path), workflow.AsideFolder, time.Now().Format("2006-01-02-150405"))
	to := filepath.Join(dated, filepath.Base(path))
	for n := 2; surelyExists(to); n++ {
		to = filepath.Join(dated+"-"+strconv.Itoa(n), filepath.Base(path))
	}
	return to, os.MkdirAll(filepath.Dir(to), 0o777)
}

func cannotMove(path string, cause error) error {
	return fmt.Errorf("%s is in the way and cannot be moved (%w); "+
		"if it is a mounted disk or a link leads to it, use a folder within it", path, cause)
}
