// Package knative checks the manifest of `tierwise function package image` with Knative's own code.
// It is a module of its own, to keep Kubernetes out of the program's dependencies.
package knative

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"knative.dev/pkg/apis"
	v1 "knative.dev/serving/pkg/apis/serving/v1"
	"sigs.k8s.io/yaml"
)

func TestKnativeAcceptsTheManifest(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "tierwise")
	base := filepath.Join(dir, "base.tar")
	build := exec.Command("go", "build", "-C", "../..", "-buildvcs=false", "-o", program, "./cmd/tierwise")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	run(t, build)
	if err := os.WriteFile(base, savedImage(t), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		title             string
		flags             []string
		name, cpu, memory string
		timeout           int64
		refused           bool
	}{
		{title: "defaults", name: "tierwise", cpu: "1", memory: "2Gi", timeout: 600},
		{
			title: "a name that YAML takes for a boolean", name: "no", cpu: "500m", memory: "954Mi", timeout: 90,
			flags: []string{
				"--name=no", "--tag=registry.example:5000/a/b:1.10",
				"--cores=0.5", "--memory=1GB", "--timeout=90s", "--concurrency=3",
			},
		},
		{
			title: "too long a timeout", name: "tierwise", cpu: "1", memory: "2Gi", timeout: 601, refused: true,
			flags: []string{"--timeout=601s"},
		},
	} {
		t.Run(test.title, func(t *testing.T) {
			out := t.TempDir()
			args := []string{"function", "package", "image", "--base", base, "--arch", runtime.GOARCH, "-o", out}
			run(t, exec.Command(program, append(args, test.flags...)...))
			text, err := os.ReadFile(filepath.Join(out, "service.yaml"))
			if err != nil {
				t.Fatal(err)
			}
			var service v1.Service
			if err := yaml.UnmarshalStrict(text, &service); err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			ctx := apis.WithinCreate(t.Context())
			service.SetDefaults(ctx)
			if faults := service.Validate(ctx).Filter(apis.ErrorLevel); (faults != nil) != test.refused {
				t.Fatalf("Knative's faults: %v; want some: %t\n%s", faults, test.refused, text)
			}
			isService := service.APIVersion == v1.SchemeGroupVersion.String() && service.Kind == "Service"
			if !isService || service.Name != test.name {
				t.Errorf("it is the %s %s %q", service.APIVersion, service.Kind, service.Name)
			}
			spec := service.Spec.Template.Spec
			timeoutsMatch := *spec.TimeoutSeconds == test.timeout && *spec.ResponseStartTimeoutSeconds == test.timeout
			if *spec.ContainerConcurrency != 1 || !timeoutsMatch {
				t.Errorf("the concurrency or a timeout is wrong:\n%s", text)
			}
			container := spec.GetContainer()
			limits := container.Resources.Limits
			if limits.Cpu().String() != test.cpu || limits.Memory().String() != test.memory {
				t.Errorf("the limits are %v and %v, want %s and %s",
					limits.Cpu(), limits.Memory(), test.cpu, test.memory)
			}
			token := container.Env[0]
			fromSecret := token.Value == "" && token.ValueFrom.SecretKeyRef.Name == test.name+"-token"
			if token.Name != "TIERWISE_TOKEN" || !fromSecret {
				t.Errorf("the token is %v, want it from a Secret", &token)
			}
		})
	}
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

// savedImage is the least that passes for a base, as `docker save` writes it.
func savedImage(t *testing.T) []byte {
	layer := archive(t, file{"bin/sh", nil})
	const config = `{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`
	return archive(t,
		file{"manifest.json", []byte(`[{"Config": "config.json", "Layers": ["layer.tar"]}]`)},
		file{"config.json", fmt.Appendf(nil, config, runtime.GOARCH, sha256.Sum256(layer))},
		file{"layer.tar", layer})
}

type file struct {
	name    string
	content []byte
}

func archive(t *testing.T, files ...file) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: 0o755, Size: int64(len(f.content))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write(f.content); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}
