package tierwise

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/host"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/platform"
)

// PlatformFile is the name under which a platform is looked for.
const PlatformFile = "platform.yaml"

// LoadPlatform finds and reads the platform that Load would for a workflow in the given folder.
func LoadPlatform(workflowDir string, opts LoadOptions) (*platform.Platform, error) {
	switch {
	case opts.Machines > 0 && opts.Platform != "":
		return nil, errors.New("give a platform file or a number of machines, not both")
	case opts.Machines > 0:
		return platform.Identical(opts.Machines), nil
	case opts.Platform != "":
		return format.ReadPlatform(opts.Platform)
	}
	dirs := []string{shortPath(workflowDir)}
	if config, err := os.UserConfigDir(); err == nil {
		dirs = append(dirs, filepath.Join(config, "tierwise"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, PlatformFile)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return format.ReadPlatform(path)
		}
	}
	return &platform.Platform{Sites: []platform.Site{host.Device()}}, nil
}

// shortPath shortens a path below the working folder, for messages.
func shortPath(path string) string {
	here, err := os.Getwd()
	if err != nil {
		return path
	}
	short, err := filepath.Rel(here, path)
	if err != nil || !filepath.IsLocal(short) {
		return path
	}
	return short
}
