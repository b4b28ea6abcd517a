package container

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// probeTimeout is how long an engine has to show that it works.
const probeTimeout = 30 * time.Second

// inventory is what a site has to run containers with.
type inventory struct {
	// engines are in order of preference.
	engines []engine
	// unusable say why others that are installed cannot be used.
	unusable []string
}

func detect(ctx context.Context, env []string, images string) inventory {
	var found inventory
	var unproven []engine
	for _, program := range []string{"apptainer", "singularity", "docker", "podman"} {
		c := client{program: program, path: onPath(program, env), env: env}
		if c.path == "" {
			continue
		}
		// Apptainer installs itself as singularity too.
		if program == "singularity" && onPath("apptainer", env) != "" {
			continue
		}
		e, err := open(ctx, c, images)
		switch {
		case err == nil:
			found.engines = append(found.engines, e)
		case e != nil:
			unproven = append(unproven, e)
		default:
			why := fmt.Sprintf("%s cannot be used: %s", program, lastErrorLine(err.Error()))
			found.unusable = append(found.unusable, why)
		}
	}
	found.engines = append(found.engines, unproven...)
	return found
}

// open returns both an engine and an error if the engine failed its probe, but may yet run a real
// image: a site can forbid the folder that Apptainer is tried on.
func open(ctx context.Context, c client, images string) (engine, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errors.New("no answer within "+probeTimeout.String()))
	defer cancel()
	switch c.program {
	case "docker":
		return openDocker(ctx, c)
	case "podman":
		return openPodman(ctx, c)
	}
	if _, err := c.output(ctx, "--version"); err != nil {
		return nil, err
	}
	a := &apptainer{client: c, images: images}
	return a, a.probe(ctx)
}

func onPath(program string, env []string) string {
	search, _ := lookup(env, "PATH")
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}
