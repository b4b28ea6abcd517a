package container

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/once"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// Engines are those of one worker. They are looked for when a task first needs one.
type Engines struct {
	guard     *proc.Guard
	env       []string
	images    string
	inventory once.Value[inventory]
	copies    once.Map[image, localCopy]
}

// NewEngines looks for engines on env's PATH, pulls under guard, and keeps in the folder images
// what an engine does not keep itself.
func NewEngines(guard *proc.Guard, env []string, images string) *Engines {
	return &Engines{guard: guard, env: env, images: images}
}

// enginesFor returns the engines that can run an image, best first. If there is none, the error has the
// kind Unfit.
func (e *Engines) enginesFor(ctx context.Context, img image) ([]engine, error) {
	search := func() (inventory, error) { return detect(ctx, clientEnv(e.env), e.images), nil }
	site, err := e.inventory.Get(ctx, search)
	if err != nil {
		return nil, err
	}
	able := slices.DeleteFunc(slices.Clone(site.engines), func(e engine) bool { return !e.canRun(img) })
	if len(able) > 0 {
		return able, nil
	}
	advice := "install Apptainer"
	if img.isOCI() {
		advice += ", Docker or Podman"
	}
	details := append([]string{advice}, site.unusable...)
	return nil, unfit("the site has nothing to run the image %s with: %s", img, strings.Join(details, "; "))
}

func unfit(format string, args ...any) error {
	return failure.As(failure.Unfit, fmt.Errorf(format, args...))
}
