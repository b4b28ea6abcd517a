package testbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// namespace is a network and a process table, held by a process that ends with its input. The kernel
// then kills everything in it, so nothing is left running even if we are killed outright.
type namespace struct {
	holder *exec.Cmd
	input  io.Closer
}

func newNamespace() (*namespace, error) {
	// With CHLD ignored, cat does the duty of a first process: orphans leave no zombies.
	holder := exec.Command("setsid", "unshare", "--net", "--pid", "--fork", "--mount-proc",
		"env", "--ignore-signal=CHLD", "cat")
	var said strings.Builder
	holder.Stderr = &said
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	n := &namespace{holder, input}
	_, sent := io.WriteString(input, "\n")
	_, echoed := output.Read(make([]byte, 1))
	if err := errors.Join(sent, echoed); err != nil {
		n.close()
		return nil, fmt.Errorf("making a namespace: %w: %s", err, &said)
	}
	return n, nil
}

// close returns once every process in the namespace has ended.
func (n *namespace) close() {
	n.input.Close()
	_ = n.holder.Wait()
}

func (n *namespace) id() string { return strconv.Itoa(n.holder.Process.Pid) }

// inNetwork starts a command line that joins only the network, and so can still be signalled by its caller.
func (n *namespace) inNetwork() []string { return []string{"nsenter", "--target", n.id(), "--net"} }

// server is a command that ends with the namespace, and that Ctrl-C does not reach before then.
func (n *namespace) server(env []string, args ...string) *exec.Cmd {
	whole := []string{"--mount", "--pid=/proc/" + n.id() + "/ns/pid_for_children", "env", "-i"}
	return exec.Command("setsid", slices.Concat(n.inNetwork(), whole, env, args)...)
}

// batch gives lines to ip or tc.
func (n *namespace) batch(program string, lines ...string) error {
	args := append(n.inNetwork(), program, "-batch", "-")
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %q: %w: %s", program, lines, err, said)
	}
	return nil
}

// table reads one of the network's tables in /proc.
func (n *namespace) table(name string) (string, error) {
	text, err := os.ReadFile("/proc/" + n.id() + "/net/" + name)
	return string(text), err
}
