package shareddir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const version = 1

// draftPrefix begins the name of a file that is not yet whole. No job's name has a dot.
const draftPrefix = ".draft-"

type versioned[T any] struct {
	Version int `json:"version"`
	Body    T   `json:"body"`
}

// draft writes body beside path, since some file systems link only within a folder.
func draft[T any](path string, body T) (string, error) {
	text, err := json.Marshal(versioned[T]{version, body})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// replace writes a file whole, over any that is there. It does not sync as package atomicfile does,
// since it is called several times for each task, on a file server that many share.
func replace[T any](path string, body T) error {
	whole, err := draft(path, body)
	if err != nil {
		return err
	}
	err = os.Rename(whole, path)
	if err != nil {
		_ = os.Remove(whole)
	}
	return err
}

// create writes a file whole unless there is one. Of all who try, on any node, one wins.
func create[T any](path string, body T) (won bool, err error) {
	whole, err := draft(path, body)
	if err != nil {
		return false, err
	}
	defer os.Remove(whole)
	err = os.Link(whole, path)
	if !errors.Is(err, fs.ErrExist) {
		return err == nil, err
	}
	// If NFS has had to repeat the request, the link that exists is our own.
	ours, _ := os.Stat(whole)
	there, _ := os.Stat(path)
	return os.SameFile(ours, there), nil
}

// read returns nil if there is no such file.
func read[T any](path string) (*T, error) {
	// NFS remembers that a file was absent until its folder is opened again.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		dir.Close()
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var record versioned[T]
	err = json.Unmarshal(text, &record)
	switch {
	case record.Version > version:
		return nil, fmt.Errorf("%s has version %d, and this program reads version %d", path, record.Version, version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return &record.Body, nil
}

// list returns the names of the whole files in a folder, in order.
func list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func mark(path string) error { return os.WriteFile(path, nil, 0o600) }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Pause is how long to wait before looking at the shared folder again. It grows while nothing happens, to
// spare a file server that many share.
func Pause(lastNews time.Time) time.Duration {
	return min(max(time.Since(lastNews)/10, 20*time.Millisecond), time.Second)
}
