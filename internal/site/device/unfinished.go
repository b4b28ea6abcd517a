package device

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker"
)

// failedFolder has a folder for each failed job, on any site, with what it had written.
const failedFolder = "failed"

func folderOf(dir, job string) string {
	return filepath.Join(archive.ManagedFolder(filepath.Join(dir, failedFolder)), job)
}

// SaveUnfinished keeps a failed job's outputs for people to read, and sets Saved on those that it could.
func (s *Site) SaveUnfinished(job string, files []worker.Unfinished) {
	for i, file := range files {
		path := filepath.Join(folderOf(s.dir, job), filepath.FromSlash(file.Path))
		isSafe := filepath.IsLocal(job) && filepath.IsLocal(file.Path)
		if !isSafe {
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
