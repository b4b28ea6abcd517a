package container

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// localCopy is an image that is on the site, under the name that its engine knows it by.
type localCopy struct {
	engine engine
	name   string
}

// ensureImage brings a task's image to the site, unless it is there.
func (e *Engines) ensureImage(ctx context.Context, c *Container) (localCopy, error) {
	img := image(c.task.Image)
	able, err := e.enginesFor(ctx, img)
	if err != nil {
		return localCopy{}, err
	}
	if img.isFile() {
		path := string(img)
		where := "on the site"
		name := path
		if !filepath.IsAbs(path) {
			// The engine starts in the folder above the task's, which it may see through an overlay.
			name = "./" + filepath.Join(filepath.Base(c.task.Dir), path)
			path = filepath.Join(c.task.Dir, path)
			where = "among its inputs"
		}
		if _, err := os.Stat(path); err != nil {
			return localCopy{}, unfit("needs the image %s, not found %s: %w", img, where, errors.Unwrap(err))
		}
		return localCopy{able[0], name}, nil
	}
	known := e.copies.At(img)
	c.forgetImage = known.Forget
	return known.Get(ctx, func() (localCopy, error) { return e.findOrPull(ctx, able, img, c.parentDir()) })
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
		if err != nil {
			return localCopy{}, fmt.Errorf("pulling the image %s: %w", img, err)
		}
		if outcome.Exit != 0 {
			reasons = append(reasons, engine.name()+": "+lastErrorLine(outcome.Tail))
			continue
		}
		name, err := keep()
		if err != nil {
			return localCopy{}, fmt.Errorf("pulling the image %s: %w", img, err)
		}
		return localCopy{engine, name}, nil
	}
	return localCopy{}, unfit("the image %s cannot be pulled: %s", img, strings.Join(reasons, "; "))
}
