// Package filler writes files that stand in for a trace's data.
package filler

import (
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Write makes a file in dir whose content depends only on its name. Stores keep equal content once,
// so files of zeros would hide transfers.
func Write(dir, name string, size int64) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.NewChaCha8(sha256.Sum256([]byte(name))), size)
	return errors.Join(err, file.Close())
}
