package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// ErrSpecial marks a pipe, socket or device, which has no content to carry.
var ErrSpecial = errors.New("not a file, folder or link")

// Pack writes what dir holds as a tar. Only names, contents, permissions and link targets go in,
// in order of name, so equal folders give equal bytes.
func Pack(w io.Writer, dir string, links Links) error {
	archive := tar.NewWriter(w)
	err := Walk(dir, links, func(path, name string, info fs.FileInfo) error {
		return packEntry(archive, path, name, info)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, path, name string, info fs.FileInfo) (err error) {
	// The GNU format takes names of any length and in any encoding.
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: time.Unix(0, 0), Format: tar.FormatGNU}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		header.Name = name + "/"
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		// A link's own permissions differ between systems and mean nothing.
		header.Typeflag = tar.TypeSymlink
		header.Mode = 0o777
		header.Linkname, err = os.Readlink(path)
		if err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case 0:
		header.Typeflag = tar.TypeReg
		header.Size = info.Size()
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return err
	}
	return fmt.Errorf("%s is %w", name, ErrSpecial)
}
