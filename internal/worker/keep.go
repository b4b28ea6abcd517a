package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/overlay"
)

// trackFiles notes what a staged folder holds. The function that it returns moves the files that the script
// has since added or changed, other than outputs, into the job's Keep.
func (a attempt) trackFiles(job *Job, overlaid []overlay.File) func() error {
	if job.Keep == "" {
		return func() error { return nil }
	}
	before, err := a.files(job)
	if err != nil {
		return func() error { return keepError(err) }
	}
	return func() error { return keepError(a.keep(job, before, overlaid)) }
}

// keepError makes a failure to keep files the task's own, unless the disk is full. It keeps nil as nil.
func keepError(err error) error {
	if err == nil || failure.KindOf(err) == failure.Full {
		return err
	}
	return taskError(fmt.Sprintf("wrote files that cannot be kept: %v", err))
}

// files lists the plain files and links that are not outputs.
func (a attempt) files(job *Job) (map[string]fs.FileInfo, error) {
	found := map[string]fs.FileInfo{}
	return found, fs.WalkDir(os.DirFS(a.task()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isOutput := slices.Contains(job.Outputs, name)
		isFileOrLink := entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink
		switch {
		case isOutput && entry.IsDir():
			return fs.SkipDir
		case !isOutput && isFileOrLink:
			found[name], err = entry.Info()
		}
		return err
	})
}

func (a attempt) keep(job *Job, before map[string]fs.FileInfo, overlaid []overlay.File) error {
	after, err := a.files(job)
	if err != nil {
		return err
	}
	// An overlay copies an input into the folder even if the script only opens it for writing, or sets its mode.
	for _, input := range overlaid {
		name := strings.TrimPrefix(path.Join(string(a), input.Name), a.task()+"/")
		now := after[name]
		if now != nil && now.Size() == input.Size && now.ModTime().Equal(input.Modified) {
			delete(after, name)
		}
	}
	root, err := os.OpenRoot(a.task())
	if err != nil {
		return err
	}
	defer root.Close()
	for name, now := range after {
		if isUnchanged(before[name], now) {
			continue
		}
		kept := path.Join(job.Keep, "files", name)
		if err := root.MkdirAll(path.Dir(kept), 0o777); err != nil {
			return err
		}
		if err := root.Rename(name, kept); err != nil {
			return err
		}
	}
	return nil
}

// isUnchanged compares a file with what was there before, which is nil if nothing was.
func isUnchanged(was, now fs.FileInfo) bool {
	return was != nil && os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}
