package pack

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/atomicfile"
)

// hashList lists the hashes of the files that packaging has written to a folder. A file with any
// other content is the user's.
const hashList = ".tierwise-package"

// Folder is where a package goes.
type Folder struct {
	Dir string
	// Written are the paths written so far.
	Written []string
}

// NewFolder makes sure that writing the named files to dir would lose nothing of the user's.
func NewFolder(dir string, names ...string) (*Folder, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; -o takes a folder", dir)
	}
	listed, err := os.ReadFile(filepath.Join(dir, hashList))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var hash string
		if err == nil && info.Mode().IsRegular() {
			hash, err = hashOf(path)
		}
		if err != nil {
			return nil, err
		}
		if !slices.Contains(strings.Fields(string(listed)), hash) {
			return nil, fmt.Errorf("%s was not written by this command, or has been changed since; "+
				"move it away, or choose another folder with -o", path)
		}
	}
	return &Folder{Dir: dir}, nil
}

// Write writes a file whole or not at all, and returns its SHA-256.
func (f *Folder) Write(name string, fill func(io.Writer) error) (string, error) {
	path := filepath.Join(f.Dir, name)
	hash, err := f.replace(path, fill)
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, err)
	}
	f.Written = append(f.Written, path)
	return hash, nil
}

func (f *Folder) replace(path string, fill func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return "", err
	}
	var hash string
	err := atomicfile.Write(path, 0o666, func(file *os.File) error {
		sum := sha256.New()
		out := bufio.NewWriterSize(io.MultiWriter(file, sum), 256<<10)
		if err := cmp.Or(fill(out), out.Flush()); err != nil {
			return err
		}
		hash = hex.EncodeToString(sum.Sum(nil))
		// The hash is listed before the file appears, so that the file is known as ours after an interrupt.
		return f.listHash(hash)
	})
	return hash, err
}

func (f *Folder) listHash(hash string) error {
	file, err := os.OpenFile(filepath.Join(f.Dir, hashList), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, hash)
	return cmp.Or(err, file.Close())
}

func hashOf(path string) (string, error) {
	sum := sha256.New()
	err := CopyFile(sum, path)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// CopyFile writes a file's content to w.
func CopyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
