//go:build !unix

package proc

import (
	"fmt"
	"os/exec"
	"runtime"
)

func ownSession(*exec.Cmd) error {
	return fmt.Errorf("running tasks needs sh and process groups, which %s lacks; use Linux, macOS or WSL", runtime.GOOS)
}
