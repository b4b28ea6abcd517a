// Package netns runs a test in a network namespace of its own, where servers may take fixed ports
// on every interface and nothing can leave the machine.
package netns

import (
	"bytes"
	"flag"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// Address is the namespace's one address besides loopback. Slurm resolves no host without one.
const Address = "192.0.2.1"

// marker holds the name of the test that this process was started for.
const marker = "TIERWISE_TEST_NETNS"

// Inside reports whether this process runs in a namespace that Reexec made.
func Inside() bool { return os.Getenv(marker) != "" }

// Reexec runs the test again, in a new process within a new namespace, takes over its outcome and
// returns true. In that process it returns false. So a test begins with
//
//	if netns.Reexec(t) {
//		return
//	}
//
// TestMain runs in both processes.
func Reexec(t *testing.T) bool {
	t.Helper()
	if Inside() {
		if os.Getenv(marker) == t.Name() {
			addInterfaces(t)
		}
		return false
	}
	requireNamespaces(t)
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, arguments(t)...)
	cmd.Env = append(os.Environ(), marker+"="+t.Name())
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	// A process that the test left behind would hold its output open.
	cmd.WaitDelay = 10 * time.Second
	err = runIsolated(cmd)
	reported := func(outcome string) bool {
		return strings.Contains(output.String(), "--- "+outcome+": "+t.Name()+" (")
	}
	switch {
	case err != nil:
		t.Fatalf("in its network namespace: %v", err)
	case reported("SKIP"):
		t.Skip("skipped in its network namespace")
	case !reported("PASS"):
		t.Fatal("the test did not run in its network namespace")
	}
	return true
}

func requireNamespaces(t *testing.T) {
	t.Helper()
	if err := runIsolated(exec.Command(testenv.Program(t, "ip"), "link", "set", "lo", "up")); err != nil {
		testenv.Missing(t, "root on Linux, to make a network namespace: "+err.Error())
	}
}

func addInterfaces(t *testing.T) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "ip"), "-batch", "-")
	cmd.Stdin = strings.NewReader(`link set lo up
link add self0 type veth peer name self1
address add ` + Address + `/24 dev self0
link set self0 up
link set self1 up
`)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("setting up the namespace's interfaces: %v\n%s", err, out)
	}
}

// arguments select this test alone, and of its subtests those that were asked for.
func arguments(t *testing.T) []string {
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	args := []string{"-test.v", "-test.run=" + strings.Join(levels, "/")}
	for _, name := range []string{"test.short", "test.skip", "test.gocoverdir"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	if deadline, ok := t.Deadline(); ok {
		// The inner process gives up first, as its stacks are the ones that explain a hang.
		args = append(args, "-test.timeout="+(time.Until(deadline)*19/20).String())
	}
	return args
}
