package pack_test

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// executable is a file in a base's layer.
type executable struct {
	path    string
	content []byte
}

// newBase is an image in Docker's media types.
func newBase(t *testing.T, arch string, config v1.Config, files ...executable) v1.Image {
	t.Helper()
	var content bytes.Buffer
	w := tar.NewWriter(&content)
	for _, file := range files {
		check(t, w.WriteHeader(&tar.Header{Name: file.path[1:], Mode: 0o755, Size: int64(len(file.content))}))
		_, err := w.Write(file.content)
		check(t, err)
	}
	check(t, w.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open)
	check(t, err)
	configFile := &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}}
	image, err := mutate.ConfigFile(empty.Image, configFile)
	check(t, err)
	// Real images repeat layers too.
	image, err = mutate.AppendLayers(image, layer, layer)
	check(t, err)
	return image
}

// tinyBase has a shell in name only.
func tinyBase(t *testing.T, arch string) v1.Image {
	return newBase(t, arch, v1.Config{}, executable{"/bin/sh", []byte(arch)})
}

// workingBase has some of this machine's programs, and their libraries.
func workingBase(t *testing.T) v1.Image {
	t.Helper()
	files := []executable{{"/opt/tools/greet", []byte("#!/bin/sh\necho \"hello, $1\"\n")}}
	seen := map[string]bool{}
	for _, name := range []string{"sh", "id", "sleep"} {
		path := testenv.Program(t, name)
		files = append(files, executable{"/bin/" + name, read(t, path)})
		// It fails for a static program, which needs none.
		listed, _ := exec.Command(testenv.Program(t, "ldd"), path).Output()
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(listed), -1) {
			if !seen[library] {
				seen[library] = true
				files = append(files, executable{library, read(t, library)})
			}
		}
	}
	config := v1.Config{Env: []string{"PATH=/opt/tools:/bin", "LANG=C.UTF-8"}, Cmd: []string{"sh"}}
	return newBase(t, runtime.GOARCH, config, files...)
}

// startRegistry returns the address of an empty registry on loopback.
func startRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func reference(t *testing.T, text string) name.Reference {
	t.Helper()
	ref, err := name.ParseReference(text)
	check(t, err)
	return ref
}

// saved writes an image as `docker save` does, and returns the path.
func saved(t *testing.T, image v1.Image) string {
	t.Helper()
	path := t.TempDir() + "/base.tar"
	check(t, tarball.WriteToFile(path, reference(t, "base:1"), image))
	return path
}
