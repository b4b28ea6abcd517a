package pack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	// The program is built outside the test binary; this import makes a change to it rerun the tests.
	_ "github.com/tierwise/tierwise/internal/cli"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/setup/pack"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// programEnv holds the path of the program, so that a test in a namespace need not build it again.
const programEnv = "PACK_TEST_PROGRAM"

func program() string { return os.Getenv(programEnv) }

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	if runtime.GOOS != "linux" {
		fmt.Println("these tests run the packaged worker, so they need Linux")
		return 0
	}
	if program() != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "tierwise-pack-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	_ = os.Setenv(programEnv, filepath.Join(dir, "tierwise"))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", program(), "./cmd/tierwise")
	build.Dir = testenv.Root()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building the program: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

type outcome struct {
	stdout, stderr string
	status         int
}

// tryPackage runs `function package` in dir, with no registry logins.
func tryPackage(t *testing.T, dir, kind string, flags ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	scratch := t.TempDir()
	args := append([]string{"function", "package", kind, "--arch", runtime.GOARCH}, flags...)
	cmd := exec.CommandContext(t.Context(), program(), args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + scratch}
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("temporary files were left: %v", left)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func mustPackage(t *testing.T, dir, kind string, flags ...string) outcome {
	t.Helper()
	got := tryPackage(t, dir, kind, flags...)
	if got.status != 0 {
		t.Fatalf("exit status %d: %s", got.status, got.stderr)
	}
	return got
}

func (o outcome) decode(t *testing.T) (made pack.Package) {
	t.Helper()
	check(t, json.Unmarshal([]byte(o.stdout), &made))
	return made
}

func (o outcome) expectRefusal(t *testing.T, status int, cause string) {
	t.Helper()
	if o.status != status || !strings.Contains(o.stderr, cause) || o.stdout != "" {
		t.Errorf("got %+v, want status %d and %q", o, status, cause)
	}
}

// outputOf runs a script on a function, and returns the file "out" that it writes.
func outputOf(t *testing.T, site platform.Site, script string) string {
	t.Helper()
	sites := sitetest.NewFleetWith(t, fleet.Config{StateDir: t.TempDir(), Executable: program()}, site)
	job := worker.Job{Name: "job", Script: script, Outputs: []string{"out"}, Cores: 1, Timeout: time.Minute}
	result, err := sites.Run(t.Context(), site.Name, job)
	if err != nil || result.Failure != "" {
		t.Fatalf("got %+v, %v", result, err)
	}
	_, err = sites.Move(t.Context(), result.Outputs[0].Ref, "store", "device")
	check(t, err)
	dir := t.TempDir()
	out := workflow.Location{Path: filepath.Join(dir, "out")}
	_, err = sites.Publish(t.Context(), result.Outputs[0], out, store.Observation{})
	check(t, err)
	return string(read(t, dir, "out"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return content
}

func write(t *testing.T, path string, content []byte, mode os.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, content, mode))
}

func otherArch() string {
	if runtime.GOARCH == "arm64" {
		return "amd64"
	}
	return "arm64"
}
