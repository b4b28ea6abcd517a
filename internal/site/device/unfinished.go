package device

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker"
)

// failedFolder has a folder for each failed job, on any site, with what it had written, and
// beside that its Aftermath.
const failedFolder = "failed"

// maxSavedBytes bounds what one run saves of unfinished outputs, and what it leaves of those of earlier runs.
const maxSavedBytes = 64 << 20

func folderOf(dir, job string) string {
	return filepath.Join(archive.ManagedFolder(filepath.Join(dir, failedFolder)), job)
}

// SaveUnfinished keeps a failed job's outputs for people to read, and sets Saved on those that it could.
func (s *Site) SaveUnfinished(job string, files []worker.Unfinished) {
	for i, file := range files {
		path := filepath.Join(folderOf(s.dir, job), filepath.FromSlash(file.Path))
		isSafe := filepath.IsLocal(job) && filepath.IsLocal(file.Path)
		saved := s.savedBytes.Add(int64(len(file.Body)))
		if !isSafe || saved > maxSavedBytes {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			continue
		}
		if err := os.WriteFile(path, file.Body, 0o600); err == nil {
			files[i].Saved = path
		}
	}
}

// Unfinished reads back what SaveUnfinished has kept, for the device whose folder is dir.
func Unfinished(dir, job string) []worker.Unfinished {
	var files []worker.Unfinished
	folder := folderOf(dir, job)
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		path := filepath.Join(folder, name)
		if body, err := os.ReadFile(path); err == nil {
			files = append(files, worker.Unfinished{Path: name, Body: body, Saved: path})
		}
		return nil
	})
	return files
}

// SaveAftermath keeps what a person is told of a failed job. Without it they are only told less later on.
func (s *Site) SaveAftermath(job string, after worker.Aftermath) {
	text, err := json.Marshal(after)
	if err != nil || !filepath.IsLocal(job) {
		return
	}
	path := folderOf(s.dir, job) + ".json"
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		_ = os.WriteFile(path, text, 0o600)
	}
}

// Aftermath reads back what SaveAftermath has kept, for the device whose folder is dir.
func Aftermath(dir, job string) (after worker.Aftermath) {
	if text, err := os.ReadFile(folderOf(dir, job) + ".json"); err == nil {
		_ = json.Unmarshal(text, &after)
	}
	return after
}

// trimFailures removes what is saved of failed jobs, oldest first, until the rest takes at most room bytes.
func (s *Site) trimFailures(room int64) (err error) {
	// Even an empty file takes a block.
	const leastBytes = 4 << 10
	dir := folderOf(s.dir, "")
	entries, _ := os.ReadDir(dir)
	var saved []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			saved = append(saved, info)
		}
	}
	slices.SortFunc(saved, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range saved {
		path := filepath.Join(dir, info.Name())
		room -= max(leastBytes, archive.Size(path))
		if room < 0 {
			err = errors.Join(err, archive.Remove(path))
		}
	}
	return err
}
