// Package container runs a task's script in an image, with whichever of Apptainer, Singularity,
// Docker and Podman the site can use.
package container

import (
	"context"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// engine is one way to run containers.
type engine interface {
	name() string
	canRun(img image) bool
	// find returns what to call an image that is already on the site, or "".
	find(ctx context.Context, img image) string
	// pull returns a command that fetches an image into a scratch folder or the engine's own
	// store, and a function to call once it has, which returns what to call the image.
	pull(img image, scratch string) (_ proc.Command, keep func() (string, error))
	// launch sets a container's command, which runs the image's shell on standard input.
	launch(c *Container, local string) error
}
