package sshd

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// Host is a VM with a network of its own, which at first leads nowhere. Only its sshd stays outside,
// so that ssh and a Proxy reach it as they do any other.
type Host struct {
	Reach platform.SSH
	// holder is the id of a process that keeps the network namespace alive.
	holder string
}

// StartHost is Start for a Host.
func StartHost(t testing.TB) *Host {
	t.Helper()
	nsenter := testenv.Program(t, "nsenter")
	// It ends with its input, and so with the test's process at the latest.
	holder := exec.Command(testenv.Program(t, "unshare"), "--net", "sh", "-c", "echo; exec cat")
	input, err := holder.StdinPipe()
	check(t, err)
	output, err := holder.StdoutPipe()
	check(t, err)
	check(t, holder.Start())
	t.Cleanup(func() {
		input.Close()
		_ = holder.Wait()
	})
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		testenv.Missing(t, "root on Linux, to make a network namespace")
	}
	h := &Host{holder: strconv.Itoa(holder.Process.Pid)}
	h.ip(t, "link set lo up")
	h.Reach = StartWith(t, fmt.Sprintf("ForceCommand exec %s --target %s --net sh", nsenter, h.holder))
	return h
}

func (h *Host) ip(t testing.TB, commands ...string) {
	t.Helper()
	cmd := exec.Command("nsenter", "--target", h.holder, "--net", testenv.Program(t, "ip"), "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if said, err := cmd.CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("a kernel that can do %q: %s", commands, said))
	}
}

// Join lays a cable between two hosts.
func Join(t testing.TB, a, b *Host) {
	t.Helper()
	a.ip(t, "link add cable type veth peer name cable netns "+b.holder,
		"address add 192.0.2.1/24 dev cable", "link set cable up")
	b.ip(t, "address add 192.0.2.2/24 dev cable", "link set cable up")
}

// Firewall leaves those who call one of the host's ports without an answer.
func (h *Host) Firewall(t testing.TB, port int) {
	t.Helper()
	h.ip(t, fmt.Sprintf("rule add ipproto tcp sport %d blackhole", port))
}

// Received is how many bytes have come in by the host's cable.
func (h *Host) Received(t testing.TB) (bytes int64) {
	t.Helper()
	_, counts, _ := strings.Cut(h.table(t, "dev"), "cable:")
	_, err := fmt.Sscan(counts, &bytes)
	check(t, err)
	return bytes
}

// Listens reports whether the host has a TCP port open.
func (h *Host) Listens(t testing.TB) bool {
	t.Helper()
	const listening = " 00000000:0000 0A "
	return strings.Contains(h.table(t, "tcp"), listening)
}

func (h *Host) table(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("/proc/" + h.holder + "/net/" + name)
	check(t, err)
	return string(text)
}
