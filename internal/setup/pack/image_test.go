package pack_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, name), args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestEveryFormOfABaseGivesTheSameArchive(t *testing.T) {
	dir := t.TempDir()
	base := tinyBase(t, runtime.GOARCH)
	forArch := func(image v1.Image, arch string) mutate.IndexAddendum {
		system := &v1.Platform{OS: "linux", Architecture: arch}
		return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: system}}
	}
	foreign := tinyBase(t, otherArch())
	both := mutate.AppendManifests(empty.Index, forArch(foreign, otherArch()), forArch(base, runtime.GOARCH))
	inRegistry := startRegistry(t) + "/base:1"
	check(t, remote.WriteIndex(reference(t, inRegistry), both))
	nested := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: both})
	_, err := layout.Write(filepath.Join(dir, "layout"), nested)
	check(t, err)
	run(t, dir, "tar", "-czf", "layout.tgz", "-C", "layout", ".")

	var first []byte
	for _, source := range []string{inRegistry, "layout", "layout.tgz", saved(t, base)} {
		made := mustPackage(t, dir, "image", "--base", source, "--json").decode(t)
		want := []string{"tierwise-image/image.tar", "tierwise-image/service.yaml"}
		if !slices.Equal(made.Files, want) {
			t.Fatalf("it wrote %v, want %v", made.Files, want)
		}
		if archive := read(t, dir, made.Files[0]); first == nil {
			first = archive
		} else if !bytes.Equal(archive, first) {
			t.Errorf("the archive from %s differs", source)
		}
	}
}

func TestTheArchiveIsDockersAndOCIs(t *testing.T) {
	dir := t.TempDir()
	const tag = "registry.example/me/fn:1.10"
	base := saved(t, tinyBase(t, runtime.GOARCH))
	got := mustPackage(t, dir, "image", "--base", base, "--tag", tag, "--output="+awkwardFolder,
		"--cores", "2", "--memory", "3GiB", "--timeout", "5m", "--concurrency", "7")
	out := filepath.Join(dir, awkwardFolder)

	t.Run("guide", func(t *testing.T) {
		calls, sites := follow(t, dir, got.stdout)
		expectAll(t, calls, "docker push "+tag+"\n", "kubectl apply -f service.yaml\n")
		if runtime.GOARCH == "amd64" {
			const size = "--concurrency 1 --max-instances 7 --cpu 2 --memory 3072Mi --timeout 300\n"
			expectAll(t, calls, "--image "+tag+" ", size)
		}
		s := sites.Only(platform.Function)
		sized := s.Cores == 2 && s.Memory == 3<<30 && s.Timeout == 300 && s.Concurrency == 7
		if !sized || s.Reach.HTTP.TokenEnv != "TIERWISE_TOKEN" {
			t.Errorf("the site is %+v", s)
		}
	})
	t.Run("hashes", func(t *testing.T) {
		image, err := tarball.ImageFromPath(filepath.Join(out, "image.tar"), nil)
		check(t, err)
		check(t, validate.Image(image))
	})
	for _, format := range []string{"docker-archive", "oci-archive"} {
		t.Run(format, func(t *testing.T) {
			copied := t.TempDir()
			run(t, out, "skopeo", "--insecure-policy", "copy", format+":image.tar:"+tag, "dir:"+copied)
			expectAll(t, run(t, out, "skopeo", "inspect", "--config", "dir:"+copied), `"/tierwise/tierwise"`)
		})
	}
}

func TestImageRefusals(t *testing.T) {
	dir := t.TempDir()
	good := saved(t, tinyBase(t, runtime.GOARCH))
	write(t, filepath.Join(dir, "mine", "service.yaml"), []byte("mine"), 0o644)
	write(t, filepath.Join(dir, "cut.tar"), read(t, good)[:700], 0o644)
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer locked.Close()
	noShell := newBase(t, runtime.GOARCH, v1.Config{}, executable{path: "/bin/app"})
	for cause, flags := range map[string][]string{
		"give --base":                     {"--base="},
		"it has no sh":                    {"--base", saved(t, noShell)},
		"it is for linux/" + otherArch():  {"--base", saved(t, tinyBase(t, otherArch()))},
		"absent.tar: no such file":        {"--base", "absent.tar"},
		"no OCI layout":                   {"--base", "mine"},
		"not a whole archive":             {"--base", "cut.tar"},
		"NAME_UNKNOWN":                    {"--base", startRegistry(t) + "/absent:1"},
		"--push needs a --tag":            {"--push"},
		"is not an image's name":          {"--tag", "a b\nc: d"},
		"--memory must be":                {"--memory", "2"},
		"--cores must be":                 {"--cores", "NaN"},
		"service.yaml was not written by": {"-o", "mine"},
	} {
		tryPackage(t, dir, "image", append([]string{"--base", good}, flags...)...).expectRefusal(t, 2, cause)
	}
	address := locked.Listener.Addr().String()
	pushed := tryPackage(t, dir, "image", "--base", good, "--push", "--tag", address+"/fn:1")
	pushed.expectRefusal(t, 1, "log in to "+address)
	_, err := os.Stat(filepath.Join(dir, "tierwise-image"))
	if err == nil || string(read(t, dir, "mine", "service.yaml")) != "mine" {
		t.Error("a refusal wrote something")
	}
}
