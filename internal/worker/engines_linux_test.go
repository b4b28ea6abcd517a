package worker

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// unprivileged reports whether the test is to go on. Root runs it again as nobody instead, so that
// an engine can change nothing of the machine, such as its cgroups.
func unprivileged(t *testing.T) bool {
	if os.Getuid() != 0 {
		return true
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "tw")
	check(t, err)
	defer os.RemoveAll(dir)
	check(t, os.Chown(dir, nobody, nobody))
	// The test's program lies where only root may look.
	command(t, nil, "install", program(), dir+"/test")
	cmd := exec.Command(dir+"/test", "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir, "HOME="+dir, "USER=nobody", "LOGNAME=nobody")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Skipf("%s", out)
	}
	return false
}

func command(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = env
	var output strings.Builder
	cmd.Stderr = &output
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, output.String())
	}
	return string(out)
}

// installed is a real engine with an image, and with all its state in the test's folder.
type installed struct {
	home string
	env  []string
	// image has only BusyBox, and the variable FROM_IMAGE. shellless has nothing to run a script.
	image, shellless string
}

// onlyEngine returns an environment in which no other engine can be used.
func onlyEngine(t *testing.T, dir string, engine string) []string {
	bin := filepath.Join(dir, "bin")
	check(t, os.Mkdir(bin, 0o700))
	for _, name := range []string{"apptainer", "docker", "podman"} {
		check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	check(t, os.Remove(filepath.Join(bin, filepath.Base(engine))))
	check(t, os.Symlink(engine, filepath.Join(bin, filepath.Base(engine))))
	return []string{
		"PATH=" + bin + ":" + filepath.Dir(engine) + ":/usr/bin:/bin",
		"HOME=" + dir, "TMPDIR=" + dir, "XDG_RUNTIME_DIR=" + dir,
		"HOST_ONLY=leak", "APPTAINERENV_PREFIXED=leak", "ftp_proxy=leak",
	}
}

// roots returns the folders that the two images are made of.
func roots(t *testing.T) (busybox, shellless string) {
	path := testenv.Program(t, "busybox")
	if exec.Command("ldd", path).Run() == nil {
		testenv.Missing(t, "a static busybox")
	}
	busybox, shellless = t.TempDir(), t.TempDir()
	const fill = `cd "$1"; mkdir bin etc tmp; cp "$2" bin; touch etc/passwd etc/group "$3/empty"
		for name in $("$2" --list); do [ -e "bin/$name" ] || ln -s busybox "bin/$name"; done`
	command(t, nil, "sh", "-ec", fill, "sh", busybox, path, shellless)
	return busybox, shellless
}

func needUserNamespaces(t *testing.T) {
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		testenv.Missing(t, "user namespaces")
	}
}

func installApptainer(t *testing.T) installed {
	path, _ := exec.LookPath("/opt/tierwise-tools/apptainer/bin/apptainer")
	if path == "" {
		path = testenv.Program(t, "apptainer")
	}
	needUserNamespaces(t)
	busybox, shellless := roots(t)
	dir := t.TempDir()
	// Unpacking an image needs no access to /dev/fuse.
	env := append(onlyEngine(t, dir, path), "APPTAINER_UNSQUASH=1")
	in := installed{home: dir, env: env, image: dir + "/a.sif", shellless: dir + "/b.sif"}
	check(t, os.MkdirAll(busybox+"/.singularity.d/env", 0o755))
	check(t, os.WriteFile(busybox+"/.singularity.d/env/50-test.sh", []byte("export FROM_IMAGE=yes\n"), 0o755))
	command(t, in.env, path, "build", in.image, busybox)
	command(t, in.env, path, "build", in.shellless, shellless)
	return in
}

func installPodman(t *testing.T) installed {
	path := testenv.Program(t, "podman")
	runtime := testenv.Program(t, "runc")
	needUserNamespaces(t)
	busybox, shellless := roots(t)
	// Podman limits the length of this path.
	dir, err := os.MkdirTemp("", "p")
	check(t, err)
	env := append(onlyEngine(t, dir, path),
		"CONTAINERS_CONF="+testenv.File(t, "containers.conf", fmt.Sprintf(`[containers]
netns = "none"
default_ulimits = []
[engine]
runtime = %q
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%s/tmp"
`, runtime, dir)),
		"CONTAINERS_STORAGE_CONF="+testenv.File(t, "storage.conf", fmt.Sprintf(`[storage]
driver = "vfs"
graphroot = "%s/graph"
runroot = "%[1]s/run"
[storage.options.vfs]
ignore_chown_errors = "true"
`, dir)))
	t.Cleanup(func() {
		noneLeft := func() bool { return command(t, env, path, "ps", "--all", "--quiet") == "" }
		eventually(t, "a container is left", noneLeft)
		// This process keeps the user namespace of a rootless Podman.
		text, _ := os.ReadFile(dir + "/tmp/pause.pid")
		if pid, err := strconv.Atoi(string(text)); err == nil && pid > 1 {
			check(t, syscall.Kill(pid, syscall.SIGKILL))
		}
		command(t, nil, "sh", "-c", `chmod -R u+rwx "$0"; rm -r "$0"`, dir)
	})
	in := installed{home: dir, env: env, image: "busy:1", shellless: "docker://shellless"}
	for name, root := range map[string]string{in.image: busybox, "shellless": shellless} {
		command(t, nil, "tar", "-C", root, "-cf", dir+"/root.tar", ".")
		command(t, env, path, "import", "--change=ENV FROM_IMAGE=yes", `--change=ENTRYPOINT ["/bin/false"]`,
			"--change=USER 7", dir+"/root.tar", "docker.io/library/"+name)
	}
	return in
}

// testRunner has a folder whose name an engine's options could trip over.
func (in installed) testRunner(t *testing.T, dir string) testRunner {
	return testRunnerWith(t, filepath.Join(cmp.Or(dir, t.TempDir()), `a b,c:"d`), in.env)
}
