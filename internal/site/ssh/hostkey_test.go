//go:build unix

package ssh

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tierwise/tierwise/internal/test/sshd"
)

func TestRefusedHostKeyIsExplainedWithoutATerminal(t *testing.T) {
	t.Parallel()
	const accept = "ssh -o StrictHostKeyChecking=ask -o BatchMode=no -F"
	for name, c := range map[string]struct {
		// known is the key on file: none, or one that is not the host's.
		known, settings string
		wants           []string
	}{
		"unknown": {"", "", []string{"of test-vm is not known", accept}},
		"unknown, would ask": {"", "StrictHostKeyChecking ask\nBatchMode no\nLogLevel QUIET\n",
			[]string{"of test-vm is not known", accept}},
		"changed": {"user_key.pub", "",
			[]string{"of test-vm has changed", "ssh-keygen -R", "known_hosts:1", accept}},
		"changed, new ones are welcome": {"user_key.pub", "StrictHostKeyChecking accept-new\n",
			[]string{"of test-vm has changed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reach := sshd.Start(t)
			in := func(name string) string { return filepath.Join(filepath.Dir(reach.Config), name) }
			read := func(name string) string {
				text, err := os.ReadFile(in(name))
				check(t, err)
				return string(text)
			}
			var known string
			if c.known != "" {
				known = strings.Fields(read("known_hosts"))[0] + " " + read(c.known)
			}
			check(t, os.WriteFile(in("known_hosts"), []byte(known), 0o600))
			check(t, os.WriteFile(reach.Config, []byte(c.settings+read("ssh_config")), 0o600))

			self, err := os.Executable()
			check(t, err)
			cmd := exec.CommandContext(t.Context(), self)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), dialVariable + "=" + reach.Config}
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			said, err := cmd.CombinedOutput()
			check(t, err)
			for _, want := range append(c.wants, `kind "":`, "Host key verification failed") {
				if !strings.Contains(string(said), want) {
					t.Errorf("no %q in:\n%s", want, said)
				}
			}
			if read("known_hosts") != known || sshd.Logins(reach) != 0 {
				t.Error("the key was trusted")
			}
		})
	}
}
