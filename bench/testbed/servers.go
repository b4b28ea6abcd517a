package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/test/daemon"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/platform"
)

const (
	bucket        = "testbed"
	tokenVariable = "TESTBED_TOKEN"
)

// makeKeys sets up ssh with nothing of the user's. The VMs share one host key.
func (t *Testbed) makeKeys() error {
	for _, key := range []string{"host_key", "user_key"} {
		keygen := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", t.path(key))
		if said, err := keygen.CombinedOutput(); err != nil {
			return fmt.Errorf("ssh-keygen: %w: %s", err, said)
		}
	}
	hostKey, err := os.ReadFile(t.path("host_key.pub"))
	if err != nil {
		return err
	}
	return cmp.Or(
		os.MkdirAll("/run/sshd", 0o755), // sshd wants the folder that its service would have made
		writeLines(t.path("known_hosts"), "testbed "+strings.TrimSpace(string(hostKey))),
		writeLines(t.path("ssh_config"), "Host *", fmt.Sprint("Port ", port), "User root", "HostKeyAlias testbed",
			t.setting("IdentityFile", "user_key"), "IdentitiesOnly yes", "IdentityAgent none",
			t.setting("UserKnownHostsFile", "known_hosts"), "GlobalKnownHostsFile /dev/null",
			"StrictHostKeyChecking yes", "BatchMode yes", "KexAlgorithms curve25519-sha256"))
}

func (t *Testbed) setting(key, file string) string { return fmt.Sprintf("%s %q", key, t.path(file)) }

// serve starts a remote site's server, and waits until it listens.
func (t *Testbed) serve(n *node) error {
	var cmd *exec.Cmd
	var err error
	switch n.Kind {
	case platform.VM:
		cmd, err = t.sshd(n)
	case platform.Function:
		cmd = n.server(append(n.env(), tokenVariable+"="+t.token), t.program, "function", "serve",
			"--listen", n.endpoint(), "--token-env", tokenVariable, "--dir", n.path("data"))
	case platform.Store:
		cmd, err = t.minio(n)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	_, err = daemon.Start(cmd, n.listens)
	return err
}

func (t *Testbed) sshd(n *node) (*exec.Cmd, error) {
	env := "SetEnv"
	for _, entry := range n.env() {
		env += fmt.Sprintf(" %q", entry)
	}
	config := n.path("sshd_config")
	err := writeLines(config, "ListenAddress "+n.endpoint(),
		t.setting("HostKey", "host_key"), t.setting("AuthorizedKeysFile", "user_key.pub"),
		"PidFile none", "StrictModes no", "UsePAM no", "PasswordAuthentication no", "PermitUserRC no", env)
	return n.server(nil, t.programs["sshd"], "-D", "-e", "-f", config), err
}

func (t *Testbed) minio(n *node) (*exec.Cmd, error) {
	env := slices.Concat(n.env(), minio.ServerEnv())
	// MinIO takes a folder for a bucket, which spares us a client inside the network.
	return n.server(env, t.programs["minio"], "server", "--quiet", "--address", n.endpoint(), n.path("data")),
		os.Mkdir(n.path("data", bucket), 0o700)
}
