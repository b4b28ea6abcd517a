package overlay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// mount makes a read-only overlay for each folder of originals, and one over them all that can be written.
//
// It takes two levels, because the kernel refuses layers of one overlay that lie within each other, and takes
// the data from the first layer that has a name. It also keeps entries with no data out of the upper folder.
func (s *spec) mount() error {
	// Our mounts are to stay here, while those of an automounter still arrive.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("separating the namespace: %w", err)
	}
	if err := errors.Join(os.Mkdir("work", 0o700), os.Mkdir("layers", 0o700)); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "layers", "tmpfs", 0, "mode=700"); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	if err := os.Chdir("layers"); err != nil {
		return err
	}
	layers := map[string][]File{}
	for _, f := range s.Files {
		layers[f.Layer] = append(layers[f.Layer], f)
	}
	var lower []string
	for i, layer := range slices.Sorted(maps.Keys(layers)) {
		name := strconv.Itoa(i)
		if err := mountLayer(name, layer, layers[layer]); err != nil {
			return err
		}
		lower = append(lower, name)
	}
	upper, err := optionPath(s.Upper)
	if err != nil {
		return err
	}
	// Without volatile, the end of each task would sync the whole disk. With xino, all files are on one device.
	const format = "userxattr,volatile,xino=on,workdir=../work,upperdir=%s,lowerdir=%s"
	return mountOverlay(s.View, fmt.Sprintf(format, upper, strings.Join(lower, ":")))
}

// mountLayer shows the files at name, with their data from the folder of originals.
func mountLayer(name, originals string, files []File) error {
	// An ordinary user needs Linux 6.16 for this, and root 6.5.
	options, prefix := "userxattr", "user.overlay."
	if os.Geteuid() == 0 {
		options, prefix = "metacopy=on", "trusted.overlay."
	}
	for _, f := range files {
		if err := f.create(filepath.Join(name, f.Name), prefix); err != nil {
			return err
		}
	}
	data, err := optionPath(originals)
	if err != nil {
		return err
	}
	if err := mountOverlay(name, fmt.Sprintf("%s,lowerdir=%s::%s", options, name, data)); err != nil {
		return err
	}
	for i, f := range files {
		if !f.Pinned {
			continue
		}
		if err := pin(filepath.Join(name, f.Name), fmt.Sprintf("pin-%s-%d", name, i)); err != nil {
			return err
		}
	}
	return nil
}

// pin mounts a file of a layer at a new name. Otherwise the kernel forgets where the file's data is when memory
// is short, and looks for it again by the original's name.
func pin(path, at string) error {
	if err := os.WriteFile(at, nil, 0o600); err != nil {
		return err
	}
	return unix.Mount(path, at, "", unix.MS_BIND, "")
}

// create makes a file that has the File's attributes, and names its source in place of data.
func (f File) create(path, xattrPrefix string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	redirect, err := filepath.Rel(f.Layer, f.Source)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(path, nil, 0o600),
		os.Truncate(path, f.Size),
		unix.Setxattr(path, xattrPrefix+"metacopy", nil, 0),
		unix.Setxattr(path, xattrPrefix+"redirect", []byte("/"+redirect), 0),
		os.Chmod(path, f.Mode),
		os.Chtimes(path, time.Time{}, f.Modified))
}

// optionPath returns a name for a folder that is short, and has no comma or colon.
func optionPath(dir string) (string, error) {
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("opening %s: %w", dir, err)
	}
	return "/proc/self/fd/" + strconv.Itoa(fd), nil
}

func mountOverlay(target, options string) error {
	// The kernel would cut longer options short.
	if len(options) >= os.Getpagesize() {
		return errors.New("the inputs lie in too many folders")
	}
	if err := unix.Mount("overlay", target, "overlay", 0, options); err != nil {
		return fmt.Errorf("mounting with %s: %w", options, err)
	}
	return nil
}

// readBack checks that each file begins as its original does. Some kernels and file systems take the mount,
// and fail only when a file is read.
func (s *spec) readBack() error {
	for _, f := range s.Files {
		want, errOriginal := beginningOf(f.Source)
		got, errMounted := beginningOf(filepath.Join(s.View, f.Name))
		if err := errors.Join(errOriginal, errMounted); err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return fmt.Errorf("%s does not read as %s does", f.Name, f.Source)
		}
	}
	return nil
}

func beginningOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 256))
}

// isOpaque reports whether a folder of the upper layer has replaced the one below it.
func isOpaque(path string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(path, "user.overlay.opaque", value[:])
	return err == nil && n == 1 && value[0] == 'y'
}
