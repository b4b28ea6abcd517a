package ssh

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/site/builds"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// writeScript has another process write it, so that no child forked meanwhile holds it open.
func writeScript(t *testing.T, path, body string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, body).Run())
}

// posing starts a VM that claims to be another system, and returns a folder on its PATH.
func posing(t *testing.T, uname string) (reach platform.SSH, bin string) {
	t.Helper()
	bin = t.TempDir()
	writeScript(t, filepath.Join(bin, "uname"), "echo "+uname)
	return sshd.StartWith(t, "ForceCommand env PATH='"+bin+"':/usr/bin:/bin sh"), bin
}

const oldWorker = `echo "tierwise worker v0 ready"; cat >/dev/null`

func TestBuildForAnotherArchitectureIsFoundBesideOurs(t *testing.T) {
	t.Parallel()
	if builds.Own != (builds.System{OS: "linux", Arch: "amd64"}) {
		t.Skip("only linux/amd64 is known to run the programs of another architecture")
	}
	reach, _ := posing(t, "Linux i686")
	dir := t.TempDir()
	foreign := filepath.Join(dir, "tierwise-linux-386")
	build := exec.Command(testenv.Program(t, "go"), "build", "-buildvcs=false", "-o", foreign, "./testdata/worker")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=386")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	if exec.Command(foreign).Run() != nil {
		t.Skip("this kernel does not run 32-bit programs")
	}
	// There is no such program, so only the build beside it can serve.
	w := Worker{Executable: filepath.Join(dir, "tierwise"), Project: "test", Silence: time.Minute}
	site, err := Dial(t.Context(), reach, w)
	check(t, err)
	expectWorking(t, site)
	check(t, site.Close())
}

func TestWorkerOnTheHostServesIfItSpeaksOurProtocol(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	reach, bin := posing(t, "Linux s390x")
	onPath := filepath.Join(bin, "tierwise")
	inFolder := filepath.Join(reach.Dir, "bin", "tierwise")
	expectServed := func() {
		t.Helper()
		site, err := connect(t, reach)
		check(t, err)
		expectWorking(t, site)
	}
	check(t, os.Symlink(self, onPath))
	expectServed()

	check(t, os.Remove(onPath))
	writeScript(t, onPath, oldWorker)
	expectRefusal(t, reach, "of another version or unable to start: "+onPath)

	check(t, os.MkdirAll(filepath.Dir(inFolder), 0o700))
	check(t, os.Symlink(self, inFolder))
	expectServed()
	if left, _ := filepath.Glob(filepath.Join(reach.Dir, "trial*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestSystemWithoutAWorkerIsToldBothWaysToGetOne(t *testing.T) {
	t.Parallel()
	reach, _ := posing(t, "Linux s390x")
	expectRefusal(t, reach, "test-vm is linux/s390x", "GOOS=linux GOARCH=s390x go build",
		"on its PATH or as "+reach.Dir+"/bin/tierwise")
	if _, err := os.Stat(reach.Dir); err == nil {
		t.Error("the remote folder was made")
	}
}

func TestBuildOfAnotherVersionIsRefused(t *testing.T) {
	t.Parallel()
	stale := filepath.Join(t.TempDir(), "stale")
	writeScript(t, stale, oldWorker)
	_, err := Dial(t.Context(), sshd.Start(t), Worker{Executable: stale, Silence: time.Minute})
	if err == nil || !strings.Contains(err.Error(), stale+" is of another version") {
		t.Errorf("Dial = %v", err)
	}
}
