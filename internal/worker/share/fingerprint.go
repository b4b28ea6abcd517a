package share

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// fingerprint sums up the metadata of a file, or of a folder's files.
type fingerprint struct {
	// attributes covers names, sizes, modes and dates.
	attributes string
	// changes covers the times of change. No program can set those back, but each new link moves them.
	changes string
}

func fingerprintOf(path string) (fingerprint, error) {
	nodes, err := list(path, archive.KeepLinks)
	attributes, changes := sha256.New(), sha256.New()
	for _, n := range nodes {
		if n.info.Mode().IsRegular() {
			_, changed := store.Inode(n.info)
			fmt.Fprintln(attributes, n.name, n.info.Size(), uint32(n.info.Mode()), n.info.ModTime().UnixNano())
			fmt.Fprintln(changes, changed.UnixNano())
		}
	}
	return fingerprint{fmt.Sprintf("%x", attributes.Sum(nil)), fmt.Sprintf("%x", changes.Sum(nil))}, err
}

func readFingerprint(record string) (f fingerprint, err error) {
	text, err := os.ReadFile(record)
	if err != nil {
		return f, err
	}
	_, err = fmt.Sscan(string(text), &f.attributes, &f.changes)
	return f, err
}

func writeFingerprint(of, record string) error {
	f, err := fingerprintOf(of)
	if err != nil {
		return err
	}
	return f.write(record)
}

// write overwrites the record, whose length never changes. Some disks sync a file that is truncated or replaced.
func (f fingerprint) write(record string) error {
	file, err := os.OpenFile(record, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, f.attributes, f.changes)
	return errors.Join(err, file.Close())
}

// Watch returns a function that reports whether the files or folders at these paths have since been changed.
func Watch(paths []string) (changed func() bool) {
	look := func() (all []fingerprint) {
		for _, path := range paths {
			f, _ := fingerprintOf(path)
			all = append(all, f)
		}
		return all
	}
	before := look()
	return func() bool { return !slices.Equal(look(), before) }
}
