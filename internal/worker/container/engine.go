// Package container runs a task's script in an image, with whichever of Apptainer, Singularity,
// Docker and Podman the site can use.
package container

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// engine is one way to run containers.
type engine interface {
	name() string
	reads(img image) bool
	// find returns what to call an image that is already on the site, or "".
	find(ctx context.Context, img image) string
	// pull returns a command that fetches an image into a scratch folder or the engine's own
	// store, and a function to call once it has, which returns what to call the image.
	pull(img image, scratch string) (_ proc.Command, keep func() (string, error))
	// launch sets a box's command, which runs the image's shell on standard input.
	launch(b *Box, local string) error
}

// client is an engine's program.
type client struct {
	program, path string
	env           []string
}

func (c client) name() string { return c.program }

func (c client) ask(ctx context.Context, args ...string) ([]byte, error) {
	return proc.Ask(ctx, c.env, c.path, args...)
}

// command hands on each argument as it is: the shell only replaces itself.
func (c client) command(dir string, args ...string) proc.Command {
	return proc.Command{Args: append([]string{"-c", `exec "$@"`, "sh", c.path}, args...), Dir: dir, Env: c.env}
}

var (
	// settings are the variables that engines are configured by.
	settings = regexp.MustCompile(`^(DOCKER_|CONTAINERS?_|PODMAN_|APPTAINER_|SINGULARITY_|XDG_|SSL_CERT_|` +
		`(REGISTRY_AUTH_FILE|DBUS_SESSION_BUS_ADDRESS|SSH_AUTH_SOCK)=)`)
	proxies = regexp.MustCompile(`(?i)^(https?|ftp|all|no)_proxy=`)
	// leaks would bring the host's files or variables into a container.
	leaks = regexp.MustCompile(`^(APPTAINER|SINGULARITY)(ENV_|_(BIND|BINDPATH|MOUNT|HOME|ENV|ENV_FILE)=)`)
)

// clientEnv adds this process's settings to the tasks' environment, which on a remote site lacks them.
func clientEnv(base []string) []string {
	env := slices.Clone(base)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, set := lookup(base, name); !set && (settings.MatchString(entry) || proxies.MatchString(entry)) {
			env = append(env, entry)
		}
	}
	return slices.DeleteFunc(env, leaks.MatchString)
}

func lookup(env []string, name string) (value string, set bool) {
	for _, entry := range env {
		value, set = strings.CutPrefix(entry, name+"=")
		if set {
			return value, true
		}
	}
	return "", false
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// reason picks from an engine's output the last line that is not a pointer to its help.
func reason(said string) string {
	for _, line := range slices.Backward(strings.Split(colour.ReplaceAllString(said, ""), "\n")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.Contains(line, "--help'") {
			return line
		}
	}
	return "it gave no reason"
}
