package ssh

import (
	"errors"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// ownFailure is the exit status by which ssh tells its own failure from that of the remote command.
const ownFailure = 255

const hostKeyRefused = "host key verification failed"

// lastingFaults are what ssh says, in lower case, of faults that no retry mends. The ways in which
// a network can fail are too many to list, so they are all the rest.
var lastingFaults = []string{
	hostKeyRefused,
	"permission denied (",
	"too many authentication failures",
	"unable to negotiate",
	"bad configuration option",
	"bad owner or permissions",
	"can't open user config file",
	"invalid characters",
	"percent_expand",
	"command-line",
	"administratively prohibited",
}

// classify gives the kind Lost to a failure to connect that may pass.
func classify(err error) error {
	ended, ok := errors.AsType[*proc.Ended](err)
	if !ok || ended.State.ExitCode() != ownFailure {
		return err
	}
	said := strings.ToLower(ended.Stderr)
	if slices.ContainsFunc(lastingFaults, func(fault string) bool { return strings.Contains(said, fault) }) {
		return err
	}
	return failure.As(failure.Lost, err)
}
