package fleet

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/site"
	"github.com/tierwise/tierwise/internal/site/local"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// member is one connection to a site.
type member struct {
	spec  *platform.Site
	files store.Store
	// site is nil for the store.
	site site.Site
	// jobs, keeper and vm are set for a VM.
	jobs   site.Durable
	keeper site.Keeper
	vm     *vm.Site
	// shared is set for the store.
	shared store.Shared
	// store is set for a function.
	store *member

	// ended reports whether the connection is known to be over.
	ended func() bool
	close func() error
	users users
}

func never() bool { return false }

// open makes one try at reaching a site. A failure that may pass has the kind Lost.
func (f *Fleet) open(ctx context.Context, spec *platform.Site) (*member, error) {
	switch {
	case spec.Kind == platform.Device:
		// The fleet itself holds the device.
		return &member{spec: spec, files: f.device.Files(), site: f.device, ended: never, close: func() error { return nil }}, nil
	case !spec.Reachable():
		return nil, fmt.Errorf("the platform does not say how to reach this %s; give it %s", spec.Kind, WaysToReach(spec.Kind))
	case spec.Kind == platform.VM:
		return f.openVM(ctx, spec)
	case spec.Kind == platform.Function:
		return f.openFunction(ctx, spec)
	}
	return f.openStore(ctx, spec)
}

// WaysToReach names the keys that make a kind of site usable.
func WaysToReach(kind platform.Kind) string {
	switch kind {
	case platform.VM:
		return "ssh, slurm or local: true"
	case platform.Function:
		return "lambda, http or local: true"
	}
	return "s3 or local: true"
}

func vmMember(spec *platform.Site, s *vm.Site) *member {
	return &member{spec: spec, files: s.Files(), site: s, jobs: s, keeper: s, vm: s, ended: s.Ended, close: s.Close}
}

func (f *Fleet) localDir(spec *platform.Site) string {
	// A site's name is free text. Escaped and prefixed, it is one harmless path element.
	return filepath.Join(f.cfg.StateDir, "sites", string(spec.Kind)+"-"+url.PathEscape(spec.Name))
}

func (f *Fleet) host(spec *platform.Site) local.Host {
	return local.Host{Executable: f.cfg.Executable, Dir: f.localDir(spec), Env: userEnv(f.cfg.Platform)}
}
