package container

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/worker/cpulimit"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// docker is Docker or Podman. Its containers outlive its client, and so are stopped by name.
type docker struct {
	client
	// rootless means that a container's root is the site's user.
	rootless bool
	// limitableCPUs is how many CPUs the engine has, or 0 if it cannot limit their use.
	limitableCPUs int
	// options are those of run that only this engine takes.
	options []string
}

func openDocker(ctx context.Context, c client) (engine, error) {
	out, err := c.ask(ctx, "info", "--format", "{{json .}}")
	if err != nil {
		return nil, err
	}
	var info struct {
		ServerVersion                 string
		ServerErrors, SecurityOptions []string
		NCPU                          int
		CPUCfsQuota, CPUShares        bool
	}
	if err := json.Unmarshal(out, &info); err != nil {
		return nil, fmt.Errorf("reading its info: %w", err)
	}
	// Some versions exit with 0 all the same.
	if info.ServerVersion == "" {
		return nil, errors.New(strings.Join(append([]string{"no daemon answers"}, info.ServerErrors...), ": "))
	}
	d := &docker{client: c, rootless: slices.Contains(info.SecurityOptions, "name=rootless")}
	if info.CPUCfsQuota && info.CPUShares {
		d.limitableCPUs = info.NCPU
	}
	return d, nil
}

func openPodman(ctx context.Context, c client) (engine, error) {
	out, err := c.ask(ctx, "info", "--format", "json")
	if err != nil {
		return nil, err
	}
	var info struct {
		Host struct {
			CPUs              int
			CgroupManager     string
			CgroupControllers []string
			Security          struct{ Rootless bool }
		}
	}
	if err := json.Unmarshal(out, &info); err != nil {
		return nil, fmt.Errorf("reading its info: %w", err)
	}
	host := info.Host
	d := &docker{client: c, rootless: host.Security.Rootless, options: []string{"--http-proxy=false", "--env-host=false", "--detach-keys="}}
	if slices.Contains(host.CgroupControllers, "cpu") && (!d.rootless || host.CgroupManager == "systemd") {
		d.limitableCPUs = host.CPUs
	}
	return d, nil
}

func (d *docker) command(dir string, args ...string) proc.Command {
	command := d.client.command(dir, args...)
	command.Untethered = true
	return command
}

func (d *docker) reads(img image) bool { return img.isOCI() }

func (d *docker) find(ctx context.Context, img image) string {
	if _, err := d.ask(ctx, "image", "inspect", "--", img.reference()); err != nil {
		return ""
	}
	return img.reference()
}

func (d *docker) pull(img image, scratch string) (proc.Command, func() (string, error)) {
	return d.command(scratch, "pull", "--quiet", "--", img.qualified()), func() (string, error) { return img.qualified(), nil }
}

// removal is given the client and a container's name. Podman's rm would first wait for a TERM to
// work, and either engine's fails if --rm is already at work.
const removal = `"$1" kill "$2" >/dev/null 2>&1
"$1" rm --force --volumes "$2" >/dev/null && exit
running=$("$1" ps --quiet --filter "name=$2") && [ -z "$running" ]`

func (d *docker) launch(b *Box, local string) (err error) {
	user := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	if d.rootless {
		user = "0:0"
	}
	b.name = "tierwise-" + strings.ToLower(rand.Text())
	b.Command = d.command(b.outer(), slices.Concat([]string{
		"run", "--rm", "--interactive", "--name=" + b.name, "--pull=never", "--log-driver=none", "--no-healthcheck",
		// Our shell is the init. SELinux would keep it out of the folders.
		"--init=false", "--security-opt=label=disable", "--userns=host", "--user=" + user,
		mount(b.task.Dir, taskMount), mount(b.control(), controlMount), "--workdir=" + taskMount, "--entrypoint=" + shell,
	}, d.options, d.limits(b.task.Cores), []string{"--", local, "-s"})...)
	b.removal, err = proc.ArmUndo(removal, d.env, d.path, b.name)
	return err
}

// mount quotes the source, as the option's value is a line of CSV.
func mount(source, target string) string {
	return `--mount=type=bind,"source=` + strings.ReplaceAll(source, `"`, `""`) + `",target=` + target
}

// limits keeps within the ranges that the engines take.
func (d *docker) limits(cores float64) (options []string) {
	if cores == 0 || d.limitableCPUs == 0 {
		return nil
	}
	const sharesOfCore = 1024
	options = []string{fmt.Sprintf("--cpu-shares=%.0f", min(max(cores*sharesOfCore, 2), 256*sharesOfCore))}
	if cpulimit.Capped(cores) && cores < float64(d.limitableCPUs) {
		options = append(options, "--cpus="+strconv.FormatFloat(max(cores, 0.01), 'f', 3, 64))
	}
	return options
}
