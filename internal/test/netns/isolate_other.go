//go:build !linux

package netns

import (
	"errors"
	"os/exec"
)

func runIsolated(*exec.Cmd) error { return errors.ErrUnsupported }
