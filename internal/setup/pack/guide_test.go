package pack_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// awkwardFolder would run a command, or pass for an option, if it were printed bare.
const awkwardFolder = "-it's $(touch oops); `a b`"

// follow runs a guide's commands in dir, where each of the clouds' tools only prints its name and
// arguments. It returns what they printed, and the platform that the guide's other lines give.
func follow(t *testing.T, dir, guide string) (string, *platform.Platform) {
	t.Helper()
	tools := t.TempDir()
	for _, name := range []string{"aws", "docker", "gcloud", "kind", "kubectl", "openssl"} {
		write(t, filepath.Join(tools, name), []byte("#!/bin/sh\necho "+name+" \"$@\"\n"), 0o755)
	}
	script := "set -e\n"
	sites := "sites:\n  laptop: {kind: device}\n"
	for line := range strings.Lines(guide) {
		if strings.Contains(line, "{kind: ") {
			sites += line
		} else if strings.HasPrefix(line, "  ") {
			script += line
		}
	}
	cmd := exec.Command("sh", "-c", script+"pwd")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + tools}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(out), "/"+awkwardFolder+"\n") {
		t.Fatalf("the commands did not end in the package's folder: %v\n%s\n%s", err, script, out)
	}
	pasted, err := format.ReadPlatform(testenv.File(t, "platform.yaml", sites))
	check(t, err)
	return string(out), pasted
}

func expectAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
