package pack_test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/tierwise/tierwise/internal/test/daemon"
	"github.com/tierwise/tierwise/internal/test/lambdarie"
	"github.com/tierwise/tierwise/internal/test/netns"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

func TestThePushedImageServesACall(t *testing.T) {
	if netns.Reexec(t) {
		return
	}
	dir := t.TempDir()
	host := startRegistry(t)
	check(t, remote.Write(reference(t, host+"/base:1"), workingBase(t)))
	flags := []string{"--base", host + "/base:1", "--tag", host + "/fn:1", "--push", "--json"}
	made := mustPackage(t, dir, "image", flags...).decode(t)
	if made.Image != host+"/fn@"+made.Digest || !slices.Equal(made.Files, []string{"tierwise-image/service.yaml"}) {
		t.Fatalf("it made %+v", made)
	}
	expectAll(t, string(read(t, dir, made.Files[0])), `image: "`+made.Image+`"`)
	image, err := remote.Image(reference(t, made.Image))
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	root := extract(t, image)

	t.Run("over HTTP", func(t *testing.T) {
		t.Setenv("TOKEN", "the-token")
		cmd := inContainer(t, root, config.Config, "TIERWISE_TOKEN=the-token")
		// This is not loopback, so the server must be on every interface.
		server, err := daemon.Start(cmd, func() bool {
			conn, err := net.Dial("tcp", netns.Address+":8080")
			return err == nil && conn.Close() == nil
		})
		check(t, err)
		defer server.Kill()
		site := platform.NewSite("fn", platform.Function)
		site.Reach.HTTP = &platform.HTTP{URL: "http://127.0.0.1:8080", TokenEnv: "TOKEN"}
		// An orphan stays in /proc until the container's first process reaps it.
		got := outputOf(t, site, `orphan=$(sleep 0.1 & echo $!); while [ -d /proc/$orphan ]; do sleep 0.05; done
			: >"$HOME/cache" && greet "$(id -u) $LANG" >out`)
		if want := "hello, 65532 C.UTF-8\n"; got != want {
			t.Errorf("the task wrote %q, want %q", got, want)
		}
		server.Stop()
		if !cmd.ProcessState.Success() {
			t.Errorf("SIGTERM ended it with %v", cmd.ProcessState)
		}
	})
	t.Run("on Lambda's emulator", func(t *testing.T) {
		site := platform.NewSite("fn", platform.Function)
		reach := lambdarie.Start(t, filepath.Join(root, "tierwise", "bootstrap"))
		site.Reach.Lambda = &reach
		if got := outputOf(t, site, "echo ran >out"); got != "ran\n" {
			t.Errorf("the task wrote %q", got)
		}
	})
}

func extract(t *testing.T, image v1.Image) string {
	t.Helper()
	root := t.TempDir()
	check(t, os.Chmod(root, 0o755))
	files := mutate.Extract(image)
	defer files.Close()
	content, err := io.ReadAll(files)
	check(t, err)
	archive := filepath.Join(t.TempDir(), "files.tar")
	write(t, archive, content, 0o600)
	run(t, root, "tar", "-xpf", archive)
	return root
}

// inContainer runs an image's entry point as an engine does: as its user, and as the first process.
func inContainer(t *testing.T, root string, config v1.Config, env ...string) *exec.Cmd {
	t.Helper()
	const script = `root=$1 user=$2 mount=$3 chroot=$4; shift 4
		"$mount" -t proc proc "$root/proc" && "$mount" --bind /dev/null "$root/dev/null" &&
		exec "$chroot" --userspec="$user" "$root" "$@"`
	write(t, filepath.Join(root, "dev", "null"), nil, 0o666)
	check(t, os.Mkdir(filepath.Join(root, "proc"), 0o755))
	setup := []string{"-c", script, "sh", root, config.User, testenv.Program(t, "mount"), testenv.Program(t, "chroot")}
	cmd := exec.Command("sh", slices.Concat(setup, config.Entrypoint, config.Cmd)...)
	cmd.Env = slices.Concat(config.Env, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS}
	return cmd
}
