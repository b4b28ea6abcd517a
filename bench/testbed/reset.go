package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func (p *Project) state() string { return filepath.Join(p.Dir, workflow.ReservedFolder) }
func (p *Project) saved() string { return p.Dir + ".history" }

// Clean removes every output and stored copy, and then looks at each site's disk to see that none is left.
func (p *Project) Clean(ctx context.Context) error {
	if _, err := p.tierwise(ctx, "clean", "--outputs"); err != nil {
		return err
	}
	folders := []string{p.Dir}
	for _, n := range p.bed.nodes {
		switch n.Kind {
		case platform.VM:
			folders = append(folders, n.path("data", "projects"))
		case platform.Store:
			folders = append(folders, n.path("data", bucket))
		}
	}
	for _, folder := range folders {
		files, err := filesUnder(folder)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(files, p.isLeftOver); at >= 0 {
			return fmt.Errorf("clean left %s, from which a run could gain", files[at])
		}
	}
	return nil
}

// isLeftOver reports whether a file is a stored copy or an output.
func (p *Project) isLeftOver(path string) bool {
	under := func(dir string) bool { return strings.HasPrefix(path, dir+"/") }
	isStoredCopy := strings.Contains(path, "/blobs/")
	isOutput := under(p.Dir) && !under(p.state()) && !slices.Contains(p.supplied, path)
	return isStoredCopy || isOutput
}

// Remember cleans the project, and saves what its runs have taught it.
func (p *Project) Remember(ctx context.Context) error {
	if err := p.Clean(ctx); err != nil {
		return err
	}
	return replace(p.saved(), p.state())
}

// Rewind goes back to what Remember saved. The folder stays where it is, since its identity depends on its path.
func (p *Project) Rewind(ctx context.Context) error {
	if err := p.Clean(ctx); err != nil {
		return err
	}
	return replace(p.state(), p.saved())
}

func replace(target, source string) error {
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	return os.CopyFS(target, os.DirFS(source))
}

// filesUnder takes a folder that does not exist to be empty.
func filesUnder(dir string) (files []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
