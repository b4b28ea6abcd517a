//go:build !unix

package power

import (
	"errors"
	"os/exec"
)

// detach has nothing to do where no run is possible.
func detach(*exec.Cmd) {}

func killGroup(int) error { return errors.ErrUnsupported }
