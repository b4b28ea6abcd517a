package ssh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

const (
	// connectLimit is the longest wait for a server's first word.
	connectLimit = 10 * time.Second
	// proxiedLimit takes its place behind a jump host, which may be prompting the user meanwhile.
	proxiedLimit = time.Minute
)

// spawn starts ssh, with a shell at its far end.
func spawn(ctx context.Context, reach platform.SSH, silence time.Duration) (*proc.Child, error) {
	args, err := arguments(reach)
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath("ssh")
	if err != nil {
		return nil, errors.New("there is no ssh program on the PATH; install OpenSSH's client")
	}
	configured := askSettings(ctx, program, args...)
	if hasAES {
		args = append(cipherOptions(configured, builtInSettings(ctx, program)), args...)
	}
	connect := min(silence, connectLimit)
	if configured.proxied() {
		connect = proxiedLimit
	}
	// These bound a stall before the session begins. From then on, its beats keep ssh from asking.
	limits := []string{
		"-o", "ConnectTimeout=" + seconds(connect),
		"-o", "ServerAliveInterval=" + seconds(silence/3), "-o", "ServerAliveCountMax=3",
	}
	// ssh keeps the terminal, to prompt on. It must ignore Ctrl-C and a hang-up there, as the
	// connection is needed for stopping the jobs.
	deaf := []string{"-c", `trap '' INT HUP; exec "$@"`, "sh", program}
	return proc.Spawn("ssh to "+reach.Host, exec.Command(proc.Shell(), slices.Concat(deaf, limits, args)...))
}

func seconds(d time.Duration) string { return fmt.Sprint(math.Ceil(d.Seconds())) }

// arguments leave keys, host checks and routes to the user's configuration, and turn off only what
// would spoil a byte stream or lend the VM more than it needs.
func arguments(reach platform.SSH) ([]string, error) {
	odd := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	if reach.Host == "" || strings.HasPrefix(reach.Host, "-") || strings.ContainsFunc(reach.Host, odd) {
		return nil, fmt.Errorf("ssh: %q is not a host name; give options in an ssh configuration file", reach.Host)
	}
	args := []string{"-T", "-a", "-x", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none"}
	// A quieter ssh would not say why it failed, and a refused host key would pass for an outage.
	args = append(args, "-o", "LogLevel=INFO")
	if reach.Config != "" {
		args = append(args, "-F", reach.Config)
	}
	// The login shell could be of any family. All it has to understand is this one word.
	return append(args, "--", reach.Host, "sh"), nil
}

// ByHand returns the words with which a person runs a line on the machine. A terminal lets Ctrl-C reach it, but
// would spoil what is piped to it.
func ByHand(reach platform.SSH, line string, terminal bool) []string {
	words := []string{"ssh", "-T", "-o", "RemoteCommand=none"}
	if terminal {
		words[1] = "-t"
	}
	if reach.Config != "" {
		words = append(words, "-F", reach.Config)
	}
	return append(words, reach.Host, line)
}
