package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// keeper notes what a staged folder holds. Its function then moves the files that the script has
// added or changed, outputs aside, into the job's Keep.
func (a attempt) keeper(job *Job) func() error {
	if job.Keep == "" {
		return func() error { return nil }
	}
	before, err := a.files(job)
	return func() error {
		if err == nil {
			err = a.keep(job, before)
		}
		if err != nil && failure.KindOf(err) != failure.Full {
			return fault(fmt.Sprintf("wrote files that cannot be kept: %v", err))
		}
		return err
	}
}

// files lists the plain files and links that are not outputs.
func (a attempt) files(job *Job) (map[string]fs.FileInfo, error) {
	found := map[string]fs.FileInfo{}
	return found, fs.WalkDir(os.DirFS(a.task()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case slices.Contains(job.Outputs, name) && entry.IsDir():
			err = fs.SkipDir
		case !slices.Contains(job.Outputs, name) && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink):
			found[name], err = entry.Info()
		}
		return err
	})
}

func (a attempt) keep(job *Job, before map[string]fs.FileInfo) error {
	after, err := a.files(job)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(a.task())
	if err != nil {
		return err
	}
	defer root.Close()
	for name, now := range after {
		if was := before[name]; was != nil && os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime()) {
			continue
		}
		kept := path.Join(job.Keep, "files", name)
		err = root.MkdirAll(path.Dir(kept), 0o777)
		if err == nil {
			err = root.Rename(name, kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
