package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// Engines are those of one worker. They are looked for when a task first needs one.
type Engines struct {
	guard     *proc.Guard
	env       []string
	images    string
	inventory once[inventory]

	mu     sync.Mutex
	copies map[image]*once[localCopy]
}

// localCopy is an image that is on the site, under the name that its engine knows it by.
type localCopy struct {
	engine engine
	name   string
}

// NewEngines looks for engines on env's PATH, pulls under guard, and keeps in the folder images
// what an engine does not keep itself.
func NewEngines(guard *proc.Guard, env []string, images string) *Engines {
	return &Engines{guard: guard, env: env, images: images, copies: map[image]*once[localCopy]{}}
}

// obtain brings a task's image to the site, unless it is there.
func (e *Engines) obtain(ctx context.Context, b *Box) (localCopy, error) {
	img := image(b.task.Image)
	able, err := e.ableToRun(ctx, img)
	if err != nil {
		return localCopy{}, err
	}
	if img.isFile() {
		path := string(img)
		where := "on the site"
		if !filepath.IsAbs(path) {
			path = filepath.Join(b.task.Dir, path)
			where = "among its inputs"
		}
		if _, err := os.Stat(path); err != nil {
			return localCopy{}, unfit("needs the image %s, not found %s: %w", img, where, errors.Unwrap(err))
		}
		return localCopy{able[0], path}, nil
	}
	known := e.copyOf(img)
	b.doubtImage = known.forget
	return known.get(ctx, func() (localCopy, error) { return e.findOrPull(ctx, able, img, b.outer()) })
}

func (e *Engines) ableToRun(ctx context.Context, img image) ([]engine, error) {
	site, err := e.inventory.get(ctx, func() (inventory, error) { return detect(ctx, clientEnv(e.env), e.images), nil })
	if err != nil {
		return nil, err
	}
	able := slices.DeleteFunc(slices.Clone(site.engines), func(e engine) bool { return !e.reads(img) })
	if len(able) > 0 {
		return able, nil
	}
	advice := "install Apptainer"
	if img.isOCI() {
		advice += ", Docker or Podman"
	}
	return nil, unfit("the site has nothing to run the image %s with: %s", img, strings.Join(append([]string{advice}, site.faults...), "; "))
}

func (e *Engines) copyOf(img image) *once[localCopy] {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.copies[img] == nil {
		e.copies[img] = new(once[localCopy])
	}
	return e.copies[img]
}

// findOrPull asks every engine, as the image may have been built with one, and a login to its
// registry may be another's.
func (e *Engines) findOrPull(ctx context.Context, able []engine, img image, scratch string) (localCopy, error) {
	for _, engine := range able {
		if name := engine.find(ctx, img); name != "" {
			return localCopy{engine, name}, nil
		}
	}
	var reasons []string
	for _, engine := range able {
		if ctx.Err() != nil {
			return localCopy{}, context.Cause(ctx)
		}
		command, keep := engine.pull(img, scratch)
		command.Output = io.Discard
		outcome, err := e.guard.Run(ctx, command)
		if err == nil && outcome.Exit != 0 {
			reasons = append(reasons, engine.name()+": "+reason(outcome.Tail))
			continue
		}
		pulled := localCopy{engine: engine}
		if err == nil {
			pulled.name, err = keep()
		}
		if err != nil {
			return localCopy{}, fmt.Errorf("pulling the image %s: %w", img, err)
		}
		return pulled, nil
	}
	return localCopy{}, unfit("the image %s cannot be pulled: %s", img, strings.Join(reasons, "; "))
}

func unfit(format string, args ...any) error {
	return failure.As(failure.Unfit, fmt.Errorf(format, args...))
}
